"""The full check of a source: its tables, their completeness as Kaldi wants it, and its audio."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from speakertools.errors import InputError, some
from speakertools.io.data.datadir import DataDir, key_kind
from speakertools.io.data.entries import files_named_in
from speakertools.io.data.recordings import audio_problems
from speakertools.io.data.sources import read_any
from speakertools.io.tables.readers import read_entry
from speakertools.io.tables.table import progress
from speakertools.io.tables.text import Map, Report

_POSITIVE = (r"(?=[0.]*[1-9])[0-9]*\.?[0-9]*([eE][+-]?[0-9]+)?", "a number above 0")
_WARP = (r"0?\.(5[0-9]*[1-9]|[6-9])[0-9]*|1(\.([0-4][0-9]*)?)?", "a factor between 0.5 and 1.5")
_ANY = (r".*", "")
# The tables that Kaldi's validate_data_dir.sh wants a line for every key in, and what it wants of their values.
_RULES = {
    "text": (r"(?!(.* )?(<s>|</s>|#0)( |$)).*", "words without <s>, </s> or #0"),
    "utt2dur": _POSITIVE,
    "reco2dur": _POSITIVE,
    "utt2num_frames": (r"0*[1-9][0-9]*", "a whole number above 0"),
    "utt2warp": _WARP,
    "spk2warp": _WARP,
    "reco2file_and_channel": (r"\S+ [AB1]", "a file and A or B"),
    **dict.fromkeys(("feats.scp", "vad.scp", "cmvn.scp", "spk2gender", "utt2lang", "utt2uniq"), _ANY),
}


def _complete_part(path: Path, data: DataDir, report: Report) -> DataDir:
    lacking: dict[str, set[str]] = {"utterance": set(), "speaker": set(), "recording": set()}
    for name, table in {"spk2gender": data.spk2gender, **data.tables}.items():
        if name not in _RULES or not table:
            continue
        kind, (pattern, expected) = key_kind(name), _RULES[name]
        if missing := [key for key in data.keys(kind) if key not in table]:
            remedy = f"add them, or delete {name}"
            report(f"{path / name} has no line for the {kind}(s) {some(missing, 20)}; {remedy}")
        wrong = [key for key, value in table.items() if not re.fullmatch(pattern, " ".join(value.split()))]
        for key in wrong:
            report(f"{path / name}: key {key}: '{table[key][:60]}' is not possible; write {expected}")
        lacking[kind].update(missing, wrong)
    return data.subset(
        utterance
        for utterance, speaker in data.utt2spk.items()
        if utterance not in lacking["utterance"]
        and speaker not in lacking["speaker"]
        and data.segment(utterance).recording not in lacking["recording"]
    )


def _readable_part(path: Path, data: DataDir, report: Report) -> DataDir:
    problems: dict[str, InputError | None] = {}
    if data.wav:
        segments = Map(path / "segments", data.segments.items()) if data.segments else None
        problems.update(audio_problems(Map(path / "wav.scp", data.wav.items()), segments))
    else:
        for key, entry in progress(data.tables["feats.scp"].items()):
            try:
                read_entry(entry, "matrix")
            except InputError as error:
                problems[key] = error
    for key, problem in problems.items():
        if problem:
            report(f"{path}: key {key}: {problem}")
    return data.subset(key for key in data.utt2spk if not problems.get(key))


def sound_part(path: Path, read_audio: bool, report: Report) -> DataDir:
    """The utterances that have no problem. Every problem goes to `report`."""
    data = read_any(path, report)
    complete = _complete_part(path, data, report)
    if not read_audio or not data.utt2spk:
        return complete
    readable = _readable_part(path, data, report)
    return complete.subset(key for key in complete.utt2spk if key in readable.utt2spk)


def digest_of(directories: Iterable[DataDir]) -> str:
    """It changes when a table does, or an audio file's size or time."""
    checksum = hashlib.sha256()
    for data in directories:
        checksum.update(repr(data).encode())
        for entry in data.wav.values():
            for status in files_named_in(entry):
                checksum.update(f"{status.st_size} {status.st_mtime_ns}".encode())
    return checksum.hexdigest()
