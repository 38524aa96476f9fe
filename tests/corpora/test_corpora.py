import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import babble, wav, write
from scipy.signal import welch

from speakertools.corpora import aishell, librispeech, telephone
from speakertools.corpora.download import Resource, download
from speakertools.corpora.manifest import read_manifest
from speakertools.errors import InputError
from speakertools.io.audio.wav import split_channel_entry
from speakertools.io.data.sources import read_data_dir


class Mirror(BaseHTTPRequestHandler):
    def do_HEAD(self, start=0):
        if self.path not in self.server.files:
            self.send_error(404)
            return
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(self.server.files[self.path]) - start)
        self.end_headers()

    def do_GET(self):
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * self.server.honours_ranges
        self.server.starts.append(start)
        self.do_HEAD(start)
        self.wfile.write(self.server.files[self.path][start : self.server.breaks_at])

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror():
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files, server.starts, server.breaks_at, server.honours_ranges = {}, [], None, True
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def packed(files, kind=tarfile.REGTYPE):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.type, member.linkname = len(data), kind, "../outside"
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_download_states_its_size_resumes_and_is_not_repeated(sh, mirror, honours_ranges):
    content = np.random.default_rng(0).bytes(300_000)
    mirror.files["/101/speechocean762.tar.gz"] = packed({"speechocean762/WAVE/a.WAV": content})
    mirror.breaks_at, mirror.honours_ranges = 100_000, honours_ranges
    command = f"sid-data download --url={mirror.url} speechocean762 corpora"
    first = sh.run(command)
    assert first.returncode == 1
    assert "0.3 MB" in first.stderr.splitlines()[0]
    assert "run again to resume" in first.stderr
    assert not Path("corpora/speechocean762").exists()
    mirror.breaks_at = None
    sh(f"{command}; {command}")
    assert mirror.starts == [0, 100_000 * honours_ranges]
    assert Path("corpora/speechocean762/WAVE/a.WAV").read_bytes() == content
    assert [path.name for path in Path("corpora").iterdir()] == ["speechocean762"]


@pytest.mark.parametrize(
    ("name", "kind"), [("../outside", tarfile.REGTYPE), ("c/link", tarfile.SYMTYPE), ("c/link", tarfile.LNKTYPE)]
)
def test_unpacking_stays_inside_its_folder(sh, mirror, name, kind):
    mirror.files["/c.tgz"] = packed({name: b""}, kind)
    with pytest.raises(InputError, match="link or leads outside"):
        download([Resource("c.tgz", "c")], Path("corpora"), mirror.url)
    assert [path.name for path in Path().rglob("*")] == ["corpora", "c.tgz.part"]


def test_an_archive_that_is_there_is_unpacked_and_kept(sh, mirror):
    write("corpora/c.tgz", content := packed({"c/wav/a": b"sound"}))
    with pytest.raises(InputError, match=r"c\.tgz does not have the release's checksum"):
        download([Resource("1/c.tgz", "c", "0" * 32)], Path("corpora"), mirror.url)
    download([Resource("1/c.tgz", "c", hashlib.md5(content).hexdigest())], Path("corpora"), mirror.url)
    assert (Path("corpora/c/wav/a").read_bytes(), Path("corpora/c.tgz").read_bytes()) == (b"sound", content)
    with pytest.raises(InputError, match="the corpus itself"):
        download([Resource("1/c.tgz", "c")], Path("corpora/c"), mirror.url)


def test_librispeech_needs_its_lexicon_only_if_it_is_asked_for(sh, mirror):
    for part in ("test-clean", "test-other", "dev-other", "train-clean-100"):
        Path("corpora/LibriSpeech", part).mkdir(parents=True)
    sh(f"sid-data download --url={mirror.url} --lexicon=false librispeech corpora")
    sh.fails(f"sid-data download --url={mirror.url} librispeech corpora", "librispeech-lexicon.txt")


def test_aishell_is_checked_unpacked_speaker_by_speaker_and_prepared(sh, mirror):
    parts = {"S0002": "train", "S0003": "train", "S0724": "dev", "S0764": "test"}
    for seed, speaker in enumerate(parts):
        wav(f"{speaker}.wav", babble(0.1, seed=seed))
    files = {
        f"data_aishell/wav/{speaker}.tar.gz": packed(
            {f"{part}/{speaker}/BAC009{speaker}W012{n}.wav": Path(f"{speaker}.wav").read_bytes() for n in "12"}
        )
        for speaker, part in parts.items()
    }
    files[aishell.TRANSCRIPT] = "".join(f"BAC009{speaker}W0121 你 好  \n" for speaker in parts).encode()
    mirror.files["/33/data_aishell.tgz"] = packed(files)
    mirror.files["/33/resource_aishell.tgz"] = packed(
        {aishell.LEXICON: "你 n i3\n".encode(), aishell.SPEAKER_INFO: b"0002 M\n0724 F\n"}
    )
    with pytest.raises(InputError, match="checksum is wrong"):
        download(aishell.RESOURCES, Path("corpora"), mirror.url)
    resources = [
        Resource(each.path, each.target, hashlib.md5(mirror.files[f"/{each.path}"]).hexdigest())
        for each in aishell.RESOURCES
    ]
    download(resources, Path("corpora"), mirror.url)
    sh("sid-data prepare aishell corpora data")
    assert Path("data/eval/text").read_text() == "BAC009S0724W0121 你 好\nBAC009S0764W0121 你 好\n"
    assert Path("data/background/spk2gender").read_text() == "S0002 m\n"
    assert Path("data/description").read_text() == "AISHELL-1\n"


def test_synthetic_speech_is_seeded_and_labelled(sh, speech):
    size = "--background-speakers=1 --background-seconds=1 --eval-speakers=3 --eval-seconds=1"
    sh(f"sid-data synthesise {size} a; sid-data synthesise {size} b; sid-data synthesise {size} --seed=1 c")
    assert [sh.run(f"diff -r a/data_aishell/wav {other}/data_aishell/wav").returncode for other in "bc"] == [0, 1]
    assert "synthetic" in (speech / "description").read_text()


def test_librispeech_in_its_official_layout_for_both_recipes(sh):
    speakers = {
        "19": "train-clean-100",
        "116": "dev-other",
        **{str(n): "test-clean" for n in range(61, 68)},
        "367": "test-other",
    }
    for speaker, part in speakers.items():
        for chapter, count in (("7", 4), ("8", 6)):
            names = [f"{speaker}-{chapter}-{index:04}" for index in range(count)]
            for name in names:
                wav(f"LibriSpeech/{part}/{speaker}/{chapter}/{name}.flac", np.zeros(10_000), 1000)
            write(
                f"LibriSpeech/{part}/{speaker}/{chapter}/{speaker}-{chapter}.trans.txt",
                "".join(f"{name} A\n" for name in names),
            )
    write(
        "LibriSpeech/SPEAKERS.TXT",
        ";ID|SEX\n" + "".join(f"{s} | {'FM'[int(s) % 2]} | x | 1 | |odd|name\n" for s in speakers),
    )
    write("LibriSpeech/librispeech-lexicon.txt", "A  AH0\nA  AH1\nA\tEY1\n")
    corpus = librispeech.prepare(Path())
    assert corpus.files["lexicon.txt"] == ["A AH", "A EY"]
    Path("LibriSpeech/librispeech-lexicon.txt").unlink()
    assert librispeech.prepare(Path()).parts == corpus.parts
    assert set(corpus.parts["background"].spk2utt) == {"19", "116"}
    assert {key.split("-")[1] for key in corpus.parts["eval"].utt2spk} == {"8"}

    train, test, _ = telephone.from_librispeech(Path(), False, 8, 0).parts.values()
    assert {key.split("-")[1] for key in train.utt2spk} == {"8"}
    assert {key.split("-")[1] for key in test.utt2spk} == {"7"}
    assert sorted(test.tables["utt2condition"].values()) == ["matched"] * 16 + ["mismatched"] * 16
    for table, count in (("utt2conversation", 4), ("utt2handset", 3)):
        assert len({*train.tables[table].values(), *test.tables[table].values()}) == 8 * count


def test_speechocean_evaluates_only_the_adults_of_its_test_part(sh):
    for part, ages in {"train": {"0001": 30}, "test": {"0002": 9, "0003": 18}}.items():
        for speaker in ages:
            wav(f"speechocean762/WAVE/SPEAKER{speaker}/{speaker}1.WAV", babble(0.1, seed=int(speaker)), format="WAV")
        write(f"speechocean762/{part}/wav.scp", "".join(f"{s}1\tWAVE/SPEAKER{s}/{s}1.WAV\n" for s in ages))
        write(f"speechocean762/{part}/utt2spk", "".join(f"{s}1 {s}\n" for s in ages))
        write(f"speechocean762/{part}/spk2age", "".join(f"{s}\t{age}\n" for s, age in ages.items()))
    write("speechocean762/resource/lexicon.txt", "A\tAH0\n")
    sh("sid-data prepare speechocean762 . data")
    assert [list(read_data_dir(Path("data", part)).spk2utt) for part in ("background", "eval")] == [
        ["0001", "0002"],
        ["0003"],
    ]


def test_handsets_are_seeded_by_name_and_keep_to_the_telephone_band(sh):
    wav("noise.wav", np.random.default_rng(0).normal(0, 0.05, 160_000))
    write("wav.scp", "a noise.wav\nb noise.wav\nc noise.wav\n")
    write("handsets", "a one\nb one\nc two\n")
    sh("for out in x y; do sid-handset --utt2handset=handsets scp:wav.scp $out; done; cmp x/c.3.wav y/c.3.wav")
    files = sorted(Path("x").glob("*.wav"))
    assert {(info.samplerate, info.subtype, info.frames) for info in map(soundfile.info, files)} == {
        (8000, "ULAW", 80_000)
    }
    a, b, c = (10 * np.log10(welch(soundfile.read(file)[0], 8000, nperseg=160)[1]) for file in files)  # 50 Hz a bin
    assert np.std((a - b)[10:60]) < 0.3 < 1.5 < np.std((a - c)[10:60])
    assert max(a[2], a[78]) < a[10:60].mean() - 15


MANIFEST = "file,channel,speaker,conversation,handset\ncall 1.sph,A,Ann Lee,1,home\ncall 1.sph,B,bo,1,work\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + MANIFEST.replace("\n", "\r\n").replace(",", ";"),
        MANIFEST.replace(",", "\t").replace("\tA\t", "\t0\t").replace("\tB\t", "\t1.0\t"),
        MANIFEST.replace(",1,", ",1.0,").replace("bo", "\uff42\uff4f").replace(",A,", ",0E+00,"),
        "My calls,,,,\n,,,,\n"
        + MANIFEST.replace("file,channel", "File , CHANNEL").replace("Ann Lee", '"Ann Lee"')
        + ",,,,\n",
        'notes,handset,conversation,speaker,channel,file\n"a, b",home,1,Ann Lee,a,call 1.sph\n,work,1,bo,b,call 1.sph',
    ],
)
def test_manifests_as_spreadsheets_save_them(sh, text):
    write("call 1.sph", "")
    write("clean.csv", MANIFEST)
    write("saved.csv", text)
    assert read_manifest(Path("saved.csv")) == read_manifest(Path("clean.csv"))
    assert split_channel_entry(read_manifest(Path("saved.csv")).wav["bo-1"])[1] == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",B,", ",2,", "line 3: '2' is not a channel"),
        (",B,", ",A,", "line 3: line 2 has the same file and channel"),
        (",work", ",", "line 3: its handset is empty"),
        ("bo,1", "ann lee,2", "line 3: .* differ only in case"),
        ("call 1.sph,B", "gone.sph,B", "line 3: there is no file"),
        ("bo,1,work", "Ann Lee,2,home.", "line 3: .* differ only in case or punctuation"),
        ("handset", "phone", "no header"),
    ],
)
def test_bad_manifests_name_the_line(sh, old, new, message):
    write("call 1.sph", "")
    write("m.csv", MANIFEST.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_manifest(Path("m.csv"))
