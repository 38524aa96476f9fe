"""Kaldi's extended file names: a path, `-`, `command |`, `| command` or `path:offset`."""

import re
import signal
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from speakertools.errors import InputError, StreamError
from speakertools.io.atomic import atomic_path, note_input
from speakertools.io.files import open_file

# The key that a failing command leaves at the end of a pipe, so that the next command fails too.
FAILURE_KEY = "<previous-command-failed>"
_OFFSET = re.compile(r"(.+):([0-9]{1,18})", re.DOTALL)
# Without pipefail, a failure early in the user's pipeline would look like a short table.
_SHELL = ["bash", "-o", "pipefail", "-c"]


def is_command(name: str) -> bool:
    return name.rstrip().endswith("|")


def split_offset(name: str) -> tuple[str, int | None]:
    match = _OFFSET.fullmatch(name)
    return (match[1], int(match[2])) if match else (name, None)


@contextmanager
def open_input(name: Path | str, share_stdin: bool = True) -> Iterator[IO[bytes]]:
    """Open an extended file name; a `Path` is always a plain file.

    Commands in an scp file get no stdin, since ffmpeg would eat the table that arrives there.
    """
    if isinstance(name, Path):
        with open_file(name) as file:
            yield file
    elif name == "-":
        note_input(sys.stdin.fileno())
        yield sys.stdin.buffer
    elif is_command(name):
        with _read_command(name.rstrip()[:-1], share_stdin) as pipe:
            yield pipe
    else:
        path, offset = split_offset(name)
        with open_file(path) as file:
            if offset:
                file.seek(offset)
            yield file


@contextmanager
def _read_command(command: str, share_stdin: bool) -> Iterator[IO[bytes]]:
    import subprocess

    stdin = None if share_stdin else subprocess.DEVNULL
    with subprocess.Popen([*_SHELL, command], stdin=stdin, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        try:
            yield process.stdout
        except InputError:
            # If the command died, that is the cause, and the broken data only its symptom.
            process.stdout.close()
            with suppress(subprocess.TimeoutExpired):
                _check_status(command, process.wait(timeout=1))
            process.terminate()
            raise
        except BaseException:
            process.terminate()
            raise
        while process.stdout.read(1 << 16):
            pass
    _check_status(command, process.returncode)


def _check_status(command: str, status: int) -> None:
    # SIGPIPE means that a later stage, such as `head`, chose to stop reading.
    if status not in (0, 128 + signal.SIGPIPE, -signal.SIGPIPE):
        raise InputError(f"the command '{command.strip()}' failed with status {status}; run it alone to see why")


def is_plain_output(name: str) -> bool:
    """Whether the name is a regular file, or will be one."""
    if name == "-" or name.lstrip().startswith("|") or name.startswith(("/dev/std", "/dev/fd/")):
        return False
    return not Path(name).exists() or Path(name).is_file() or Path(name).is_dir()


@contextmanager
def open_output(name: Path | str, kinds: Collection[str] = ()) -> Iterator[IO[bytes]]:
    """Open an extended file name for writing. A regular file is replaced only on success.

    `kinds` are those of `io.kinds` that the output may have, and so may replace.
    """
    if isinstance(name, str) and is_command(name):
        raise StreamError(f"'{name}' is an input pipe; an output pipe is written '| command'")
    if isinstance(name, Path) or is_plain_output(name):
        with atomic_path(name, kinds) as temporary, temporary.open("wb") as file:
            yield file
    elif name == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif name.lstrip().startswith("|"):
        with _write_command(name.lstrip()[1:]) as pipe:
            yield pipe
    else:
        with open(name, "ab") as device:
            yield device


@contextmanager
def marking_failure(stream: IO[bytes], name: str) -> Iterator[None]:
    """What went down a pipe cannot be taken back, and would pass for a whole table. So end it with a broken entry."""
    try:
        yield
    except BaseException:
        if not is_plain_output(name) and not stream.isatty():
            with suppress(OSError):
                stream.write(f"{FAILURE_KEY} \0B".encode())
                stream.flush()
        raise


@contextmanager
def _write_command(command: str) -> Iterator[IO[bytes]]:
    import subprocess

    process = subprocess.Popen([*_SHELL, command], stdin=subprocess.PIPE)
    assert process.stdin is not None
    try:
        with process.stdin:
            yield process.stdin
    except BrokenPipeError:
        raise StreamError(f"the command '{command.strip()}' stopped reading; run it alone to see why") from None
    finally:
        status = process.wait()  # so that what it wrote is complete when we exit
    if status:
        raise StreamError(f"the command '{command.strip()}' failed with status {status}; run it alone to see why")
