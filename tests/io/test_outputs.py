"""Nothing lost, nothing run."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import frames, load, save, write

from speakertools.errors import InputError
from speakertools.store.eigenspace import read_eigenspace, write_eigenspace
from speakertools.transforms.eigenspace import Eigenspace

SPACE = Eigenspace(np.eye(2, 3), np.arange(12.0).reshape(2, 2, 3), np.array([2.0, 1.0]))


@pytest.mark.parametrize(
    "command",
    [
        "sid-copy ark:t.ark ark:t.ark",
        "sid-copy ark:t.ark ark:./link.ark",
        "sid-copy scp:t.scp ark:t.ark",
        "sid-copy scp:t.scp ark,scp:new.ark,t.scp",
        "sid-copy ark:- ark:t.ark <t.ark",
    ],
)
def test_output_onto_an_input_is_refused(sh, command):
    save("t.ark", a=frames(3))
    write("t.scp", "a t.ark:2\n")
    os.symlink("t.ark", "link.ark")
    sh.fails(command, "both an input and an output")
    assert np.array_equal(load("scp:t.scp")["a"], frames(3))


def test_a_failed_run_keeps_the_previous_outputs(sh):
    write("bad.ark", "a [\n 1 ]\nb [\n 2")
    for name in ("out.ark", "out.scp"):
        write(name, "previous")
    sh.fails("sid-copy ark:bad.ark ark,scp:out.ark,out.scp", "truncated")
    assert Path("out.ark").read_text() == Path("out.scp").read_text() == "previous"


@pytest.mark.parametrize("command", ["sid-copy ark:t.ark ark:out", "sid-eigen ark:t.ark out"])
def test_a_full_disk_keeps_the_previous_output(sh, command):
    save("t.ark", **{f"u{seed}": frames(30, 31, seed) for seed in range(40)})
    write("out", "previous")
    sh.fails(f"ulimit -f 20; {command}", "cannot write out")  # a limit on file size fails writes as a full disk does
    assert Path("out").read_text() == "previous"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_keeps_the_previous_output(sh, number):
    save("t.ark", a=frames(5000))
    write("out", "previous")
    process = subprocess.Popen(["sid-copy", "ark:-", "ark:out"], env=sh.env, stdin=subprocess.PIPE)
    process.stdin.write(Path("t.ark").read_bytes())
    process.stdin.flush()
    deadline = time.monotonic() + 30
    while not any(path.stat().st_size for path in Path().glob(".out.*")):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    process.send_signal(number)
    assert process.wait() != 0
    process.stdin.close()
    assert Path("out").read_text() == "previous"
    assert number == signal.SIGKILL or not list(Path().glob(".out.*"))


def test_a_replaced_file_keeps_its_links_and_its_permissions(sh):
    save("t.ark", a=frames(3))
    write("private", "previous")
    os.chmod("private", 0o600)
    os.symlink("private", "link")
    sh("sid-copy ark:t.ark ark:link; cmp t.ark private; sid-copy ark:t.ark ark:/dev/null")
    assert Path("link").is_symlink()
    assert Path("private").stat().st_mode & 0o777 == 0o600


def test_an_hdf5_file_can_be_rewritten_while_it_is_being_read(sh):
    write_eigenspace("e.h5", SPACE, None)
    with h5py.File("e.h5") as reader:
        write_eigenspace("e.h5", SPACE.leading(1), None)
        assert len(reader["basis"][()]) == 2
    assert len(read_eigenspace("e.h5").basis) == 1


def test_no_flipped_bit_or_cut_in_an_hdf5_file_changes_its_data(sh):
    write_eigenspace("e.h5", SPACE, None)
    data, refused = Path("e.h5").read_bytes(), 0
    flips = [data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :] for at in range(0, len(data), 7)]
    for damaged in flips + [data[:size] for size in range(0, len(data), 97)]:
        write("bad.h5", damaged)
        try:
            found = read_eigenspace("bad.h5")
        except InputError:
            refused += 1
        else:
            assert all(map(np.array_equal, vars(found).values(), vars(SPACE).values()))
    assert refused > 100


@pytest.mark.parametrize(
    ("flaw", "message"),
    [
        ("link", "links are never followed"),
        ("storage", "another file"),
        ("virtual", "another file"),
        ("huge", "declares"),
        ("unwritten", "declares"),
        ("missing", "no dataset"),
        ("version", "format version is 99"),
    ],
)
def test_hdf5_files_that_point_elsewhere_or_lack_their_data_are_refused(sh, flaw, message):
    for name in ("e.h5", "other.h5"):
        write_eigenspace(name, SPACE, None)
    write("raw", SPACE.basis.tobytes())
    with h5py.File("e.h5", "r+") as file:
        del file["basis"]
        if flaw == "link":
            file["basis"] = h5py.ExternalLink("other.h5", "basis")
        elif flaw == "storage":
            file.create_dataset("basis", (2, 2, 3), "f8", external=[("raw", 0, 96)])
        elif flaw == "virtual":
            layout = h5py.VirtualLayout((2, 2, 3), "f8")
            layout[:] = h5py.VirtualSource("other.h5", "basis", (2, 2, 3))
            file.create_virtual_dataset("basis", layout)
        elif flaw in ("huge", "unwritten"):
            file.create_dataset("basis", (10**11 if flaw == "huge" else 2, 2, 3), "f8", chunks=(1, 2, 3))
        elif flaw == "version":
            file.attrs["format_version"] = 99
    with pytest.raises(InputError, match=f"e.h5: .*{message}"):
        read_eigenspace("e.h5")


def test_removing_a_speaker_also_removes_the_copy_that_a_killed_run_left(here):
    shutil.copy("speakers.h5", ".speakers.h5.0123456789ab.tmp")
    write(".other.h5.0123456789ab.tmp", "another command is writing this")
    here("sid-speakers remove speakers.h5 Dan")
    assert [path.name for path in Path().glob(".*.tmp")] == [".other.h5.0123456789ab.tmp"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write another user's file")
def test_root_leaves_a_database_with_its_owner(here):
    os.chown("speakers.h5", 1234, 5678)
    os.remove(".speakers.h5.lock")
    here("umask 077; sid-enroll people speakers.h5")
    for name in ("speakers.h5", ".speakers.h5.lock"):
        assert (os.stat(name).st_uid, os.stat(name).st_gid) == (1234, 5678)


def test_a_read_only_file_is_not_replaced(here):
    save("t.ark", a=frames(3))
    here("chmod a-w speakers.h5; cp speakers.h5 before.h5")
    for command in (
        "sid-enroll people speakers.h5",
        "sid-speakers remove speakers.h5 Dan",
        "sid-copy ark:t.ark ark:speakers.h5",
    ):
        here.fails(command, "speakers.h5", "read-only")
    here("cmp speakers.h5 before.h5")


def test_closed_streams_give_no_traceback(sh):
    save("t.ark", a=frames(3))
    sh("sid-copy ark:t.ark ark:out.ark >&- <&-; sid-copy ark:t.ark ark:quiet.ark 2>&-")
    sh("cmp t.ark out.ark; cmp t.ark quiet.ark")
    sh.fails("sid-copy ark:t.ark ark,t:- >&-", "standard output")
    sh.fails("sid-copy --help >&-", "standard output")
    sh.fails("sid-copy ark:- ark:new.ark <&-", "empty")


@pytest.mark.parametrize("module", ["numpy", "speakertools.identify", "h5py"])
def test_ctrl_c_during_an_import_gives_no_traceback(sh, module):
    write(
        "site/sitecustomize.py",
        f"""
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, args: event == "import" and args[0] == {module!r} and os.kill(os.getpid(), 2))
""",
    )
    write_eigenspace("t.h5", SPACE, None)
    result = sh.run("PYTHONPATH=site sid-identify t.h5 clips; true")
    assert (result.returncode % 128, result.stderr) in [(signal.SIGINT, ""), (128 - signal.SIGINT, "")]


def test_numbers_too_large_to_be_lengths_are_refused(sh):
    save("t.ark", a=frames(3))
    for options in ("--first=1e308", "--window=1e308", "--window=0.01 --shift=1e308", "--first=1 --frame-shift=1e308"):
        sh.fails(f"sid-cut {options} ark:t.ark ark:out", "1e308", "limit")
