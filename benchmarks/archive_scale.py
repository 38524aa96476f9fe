"""The time and memory of sid-archive on a large archive, whose embeddings and words are generated.

Give it two conversations as WAV. The first starts the archive, and the second is added to the large one.
"""

import os
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import soundfile

from benchmarks.timing import median, print_table, run
from speakertools.archive import Archive
from speakertools.archive.adding import keep_file
from speakertools.archive.recordings import File, add_appearance, checksum_of, stamp_of
from speakertools.archive.store import Store, open_store
from speakertools.archive.voices import new_voice, refresh
from speakertools.archive.words import add_passage
from speakertools.diarization.voices import Voice
from speakertools.encoders.pretrained import models_folder
from speakertools.transcripts.passages import Paragraph, Word
from speakertools.transforms.vector import unit

_GUESTS, _TURNS, _TURN_SECONDS, _WORDS = 3, 8, 10, 25  # of a recording, of each of its voices, and of a turn
_HOSTS, _VOCABULARY = 10, 50_000
_FILES, _FILE_SECONDS = 1000, 1  # that exist, for a folder that is added again


def _fill(store: Store, recordings: int) -> None:
    """Each recording has three voices of its own, and one of a few hosts. Words follow Zipf's law."""
    rng, model = (
        np.random.default_rng(0),
        store.embeddings(store.rows("SELECT vector, quality FROM voiceprints LIMIT 1")),
    )
    hosts, voices = [new_voice(store, f"Host {number}") for number in range(_HOSTS)], set()
    for number in range(recordings):
        path = Path("files" if number < _FILES else "gone", f"{number}.wav").absolute()
        file = File(path, "", str(number))
        if number < _FILES:
            soundfile.write(path, rng.normal(0, 0.01, 16000 * _FILE_SECONDS), 16000)
            file = File(path, stamp_of(path), checksum_of(path))
        recording = store.run("INSERT INTO recordings (digest, seconds, channel) VALUES (?, 320, 'auto')", str(number))
        keep_file(store, file, recording)
        for place, voice in enumerate([hosts[number % _HOSTS], *(new_voice(store) for _ in range(_GUESTS))]):
            starts = (np.arange(_TURNS) * (_GUESTS + 1) + place) * _TURN_SECONDS
            turns = 100 * np.column_stack([starts, starts + _TURN_SECONDS])
            embedding = replace(model, vectors=unit(rng.standard_normal(model.vectors.shape)))
            appearance = add_appearance(store, recording, voice, Voice(None, turns, turns, embedding))
            voices.add(voice)
            for start in starts.tolist():
                ranks = (_VOCABULARY ** rng.random(_WORDS)).astype(int).tolist()
                words = [
                    Word(f" w{rank}", start + at / 3, start + (at + 1) / 3, not at) for at, rank in enumerate(ranks)
                ]
                add_passage(store, recording, appearance, Paragraph(None, words))
    refresh(store, voices)


@click.command(help=__doc__)
@click.option("--recordings", default=10_000, show_default=True)
@click.option("--encoder", default=None, help="[default: as for sid-archive]")
@click.option("--work", default="benchmarks/work/archive", type=click.Path(path_type=Path), show_default=True)
@click.argument("talks", nargs=2, type=click.Path(exists=True, resolve_path=True, path_type=Path))
def main(recordings: int, encoder: str | None, work: Path, talks: tuple[Path, Path]) -> None:
    os.environ["SID_MODELS"] = str(models_folder().absolute())
    shutil.rmtree(work / "files", ignore_errors=True)
    (work / "files").mkdir(parents=True)
    os.chdir(work)
    Path("large.db").unlink(missing_ok=True)
    (archive := Archive("large.db", encoder=encoder)).add(talks[0])
    archive.export("audio", "clips", speaker=archive.voices()[0].voice)
    samples, rate = soundfile.read(next(Path("clips").glob("*/*.wav")))
    soundfile.write("clip.wav", samples[: 10 * rate], rate)
    with open_store("large.db") as store, store.transaction():
        _fill(store, recordings)
        name = store.system.encoder.name
    new = shlex.quote(str(talks[1]))
    scripts = {
        f"find a host of {recordings // _HOSTS} recordings": "sid-archive find large.db 'Host 1'",
        "find a rare word": "sid-archive find large.db --words=w5000",
        "find a word in 1 of 40 passages": "sid-archive find large.db --words=w90",
        "find a host and the commonest word": "sid-archive find large.db 'Host 1' --words=w1",
        "find by a clip of 10 s": "sid-archive find large.db --like=clip.wav",
        "list the voices": "sid-archive voices large.db",
        f"add {_FILES} unchanged files again": "sid-archive add large.db files",
        "diarize one recording": f"sid-diarize --encoder={name} {new}",
    }
    timings = {job: median(f"{script} >/dev/null", 3) for job, script in scripts.items()}
    timings["add that recording"] = run(f"sid-archive add large.db {new}")
    print(f"{len(archive.voices())} voices, {Path('large.db').stat().st_size / 1e6:.0f} MB\n")
    print_table(
        ["Job", "Seconds", "MB"], [[job, f"{own.seconds:.2f}", f"{own.megabytes:.0f}"] for job, own in timings.items()]
    )


if __name__ == "__main__":
    main()
