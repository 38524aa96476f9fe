"""The accuracy of the default system, for each installed encoder: on clean tasks, and under real conditions."""

import os
import shutil
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import click
import numpy as np
import soundfile
from scipy import signal

from benchmarks import tasks
from benchmarks.answers import Outcome, System, by_speaker, per_cent
from benchmarks.conditions import CONDITIONS, HARSH_CONDITIONS, WAYS, SoundFiles, write_condition
from benchmarks.detector import detector_table
from benchmarks.reliability import band_rows, draw_reliability
from benchmarks.tasks import TASKS
from benchmarks.timing import print_table, run
from benchmarks.words import cut_words
from speakertools.corpora.librispeech import TEST_PARTS
from speakertools.corpora.splits import shuffled
from speakertools.encoders.pretrained import models_folder
from speakertools.evaluation.identification import Trials
from speakertools.identify import UNKNOWN
from speakertools.identify.parts import installed_encoders
from speakertools.io.tables.text import read_map

_SURE = 0.9
_DRAWS = 30  # of a few speakers to enrol
_SHORT_SECONDS = 0.75
_LONG_CLIPS = (10, 5)  # in a long enrolment, and in a long test


def _made(name: str, make: Callable[[Path], None]) -> None:
    if not Path(name).exists():
        shutil.rmtree(f"{name}.part", ignore_errors=True)
        make(Path(f"{name}.part"))
        os.rename(f"{name}.part", name)


def _closed_set(system: System, enrolled: str, tested: str) -> list[str]:
    found = system.outcomes(by_speaker(Path(enrolled, "enroll")), by_speaker(Path(tested, "test")), 0)
    sexes, wrong = read_map(Path(tested, "spk2gender")), np.array([not each.is_right for each in found])
    error = Trials(np.unique([each.speaker for each in found], return_inverse=True)[1]).rate(wrong)
    by_sex = (per_cent([not each.is_right for each in found if sexes[each.speaker] == sex]) for sex in "fm")
    name = tested if tested == enrolled else f"{tested}, enrolled on {enrolled}"
    return [name, str(len(found)), f"{error.value:.1f} [{error.low:.1f}, {error.high:.1f}]", *by_sex]


def _half_enrolled(system: System, task: str) -> list[Outcome]:
    return system.outcomes(dict(list(by_speaker(Path(task, "enroll")).items())[::2]), by_speaker(Path(task, "test")))


def _few_enrolled(
    system: System, enrolment: dict[str, list[Path]], tests: dict[str, list[Path]], count: int
) -> list[Outcome]:
    draws = (shuffled(enrolment, seed)[:count] for seed in range(_DRAWS))
    return [each for names in draws for each in system.outcomes({name: enrolment[name] for name in names}, tests)]


def _shares(found: list[Outcome]) -> list[str]:
    """Of the enrolled speakers' clips that get their name, and of the strangers' that get any."""
    own = per_cent([each.is_right for each in found if each.truth != UNKNOWN])
    return [own, per_cent([each.is_wrong_name for each in found if each.truth == UNKNOWN])]


def _open_set(system: System, task: str) -> list[str]:
    half, sides = _half_enrolled(system, task), [by_speaker(Path(task, side)) for side in ("enroll", "test")]
    few = (" / ".join(_shares(_few_enrolled(system, sides[0], sides[1], count))) for count in (1, 3, 10))
    return [
        task,
        " / ".join(_shares(half)),
        *few,
        per_cent([each.is_right for each in half if each.probability >= _SURE]),
    ]


def _condition(system: System, name: str) -> list[str]:
    found = [system.outcomes(by_speaker(Path(name, way)), by_speaker(Path(name, "test"))) for way in WAYS]
    wrong = ([each.probability for each in way if each.is_wrong_name] for way in found)
    named = (f"{float(_shares(way)[0]):.0f}" for way in (found[0], found[2]))
    return [name, *named, *(f"{len(each)} ({sum(p >= _SURE for p in each)})" for each in wrong)]


def _write_mixed_bands(folder: Path) -> None:
    """Twenty speakers' enrolments at 8 kHz, and for each a moment of wideband speech from a clip that is no test."""
    for name, (enrolment,) in list(by_speaker(Path("same-10/enroll")).items())[:20]:
        tasks.save(folder / name / "1.wav", signal.resample_poly(soundfile.read(enrolment)[0], 1, 2), tasks.RATE // 2)
        clip, size = soundfile.read(by_speaker(Path("same-10/test"))[name][-1])[0], int(_SHORT_SECONDS * tasks.RATE)
        tasks.save(folder / name / "2.wav", max(clip[: len(clip) // size * size].reshape(-1, size), key=np.std))


def _write_long_recordings(folder: Path) -> None:
    """Enrolments of all a speaker's clips within one chapter, and tests of several clips from other chapters."""
    for side, task, count in (("enroll", "same-10", _LONG_CLIPS[0]), ("test", "cross-10", _LONG_CLIPS[1])):
        for name, clips in by_speaker(Path(task, "test")).items():
            for at in range(0, len(clips), count):
                samples = np.concatenate([soundfile.read(clip)[0] for clip in clips[at : at + count]])
                tasks.save(folder / side / name / f"{at}.wav", samples)


def _odd_enrolments(system: System) -> list[list[str]]:
    mixed, tests = by_speaker(Path("mixed-bands")), by_speaker(Path("same-10/test"))
    tests, rows = {name: tests[name][:4] for name in mixed}, []
    for label, count in (("10 s at 8 kHz", 1), (f"That, and {_SHORT_SECONDS} s of wideband", 2)):
        found = system.outcomes({name: own[:count] for name, own in mixed.items()}, tests, 0)
        rows.append([label, f"{sum(not each.is_right for each in found)} wrong of {len(found)}"])
    words = {name: own for name, own in by_speaker(Path("words/narrow")).items() if len(own) > 6}
    enrolled_seconds, test_seconds = (tasks.CLIP_SECONDS * count for count in _LONG_CLIPS)
    cases = {
        "six words at 8 kHz, tested on one": [
            {name: own[part] for name, own in words.items()} for part in (slice(6), slice(6, None))
        ],
        f"{enrolled_seconds} s, tested on {test_seconds} s of another chapter": [
            by_speaker(Path("long", side)) for side in ("enroll", "test")
        ],
    }
    for label, (enrolment, tests) in cases.items():
        named, strangers = _shares(_few_enrolled(system, enrolment, tests, 3))
        rows.append([f"Three speakers on {label}", f"{named}% named; {strangers}% of strangers"])
    return rows


def _timeline(encoder: str, options: str) -> list[str]:
    """A simulated meeting: 100 clips of 5 s in a seeded order, end to end."""
    clips = [Path(name) for name in shuffled(map(str, Path("same-10/test").glob("*/*.wav")), 0)[:100]]
    tasks.save(Path("meeting.wav"), np.concatenate([soundfile.read(clip)[0] for clip in clips]))
    run(f"sid-enroll --num-threads=2 --encoder={encoder} same-10/enroll meeting.h5")
    run(f"sid-identify {options} meeting.h5 meeting.wav >meeting.rttm; rm meeting.h5")
    truth = np.repeat([clip.parent.name for clip in clips], 100 * tasks.CLIP_SECONDS)
    found = np.full(len(truth), "", object)
    for fields in map(str.split, Path("meeting.rttm").read_text().splitlines()):
        found[round(100 * float(fields[3])) :][: round(100 * float(fields[4]))] = fields[7]
    right, unknown = ((found == each)[found != ""].mean() for each in (truth, UNKNOWN))
    return [f"`{options}`", *(f"{100 * share:.1f}" for share in (right, unknown, 1 - right - unknown))]


def _report(system: System, names: list[str], conditions: tuple[str, ...]) -> dict[str, list[Outcome]]:
    print(f"## {system.name}\n")
    pairs = [*zip(names, names, strict=True), ("cross-10", "phone-10"), ("phone-10", "cross-10")]
    print_table(["Task", "Clips", "Error (%)", "Women", "Men"], [_closed_set(system, *pair) for pair in pairs])
    header = ["Named / strangers named (%)", "Half enrolled", "One", "Three", "Ten", f"Right at {_SURE} or more (%)"]
    print_table(header, [_open_set(system, task) for task in names])
    halves = {task: _half_enrolled(system, task) for task in names}
    print_table(*band_rows(halves))
    header = ["Condition", "Named (%), `clean`", "`all`", "Wrong (sure), `clean`", "`shared`", "`all`"]
    print_table(header, [_condition(system, name) for name in conditions])
    print_table(["Enrolment", "Result"], _odd_enrolments(system))
    print_table(
        ["Who speaks when", "Time named right (%)", "Unknown (%)", "Wrong name (%)"],
        [_timeline(system.name, "--window=3")],
    )
    return halves


_FOLDER = click.Path(exists=True, resolve_path=True, path_type=Path)


@click.command(help=__doc__)
@click.option(
    "--corpora", envvar="CORPORA", type=_FOLDER, required=True, help="With LibriSpeech, and perhaps speechocean762."
)
@click.option("--sounds", envvar="SOUNDS", type=_FOLDER, help="With the folders noise, music and rooms.")
@click.option("--parts", default=" ".join(TEST_PARTS), show_default=True, help="Of LibriSpeech.")
@click.option("--encoder", "encoders", multiple=True, help="[default: each that is installed]")
@click.option("--silero", type=_FOLDER, help="silero_vad.onnx, to compare the speech detector with.")
@click.option("--work", default="benchmarks/work/tasks", type=click.Path(path_type=Path), show_default=True)
def main(
    corpora: Path, sounds: Path | None, parts: str, encoders: tuple[str, ...], silero: Path | None, work: Path
) -> None:
    systems = [System(name) for name in encoders or installed_encoders()]
    os.environ["SID_MODELS"] = str(models_folder().absolute())
    (work := work / parts.replace(" ", "+")).mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    readers = cache(partial(tasks.librispeech_speakers, corpora, tuple(parts.split())))
    names = [task for task in TASKS if task != "ocean-10" or (corpora / "speechocean762").exists()]
    for task in names:
        speakers = partial(tasks.speechocean_speakers, corpora) if task == "ocean-10" else readers
        _made(task, lambda folder: tasks.cut_task(task, speakers(), folder))  # noqa: B023
    files = SoundFiles.of(sounds) if sounds else SoundFiles([], [], [])
    conditions = tuple(name for name in CONDITIONS if sounds or name not in ("jingle", "noise", "music", "room"))
    conditions += HARSH_CONDITIONS
    for name in conditions:
        _made(name, partial(write_condition, Path("same-10"), name=name, sounds=files))
    _made("words", partial(cut_words, corpora, tuple(parts.split())))
    _made("mixed-bands", _write_mixed_bands)
    _made("long", _write_long_recordings)
    print_table(*detector_table(files, Path("words"), silero))
    draw_reliability({system.name: _report(system, names, conditions) for system in systems}, Path("reliability.png"))
    print(f"The reliability diagram is {Path('reliability.png').absolute()}")


if __name__ == "__main__":
    main()
