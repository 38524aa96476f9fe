"""Read and check sources of labelled speech: Kaldi data directories in any order, and folders of speakers."""

import logging
import os
from collections import Counter
from pathlib import Path
from typing import Any

from speakertools.errors import InputError
from speakertools.io.data.datadir import FRAME_SHIFT, DataDir, key_kind, optional_tables
from speakertools.io.data.entries import located, wav_entry
from speakertools.io.data.folders import list_speakers
from speakertools.io.data.recordings import read_segments
from speakertools.io.names import as_key, escaped
from speakertools.io.tables.text import (
    Map,
    Report,
    check_key,
    fail,
    parse_float,
    read_entries,
    read_lines,
    read_lists,
    read_map,
)

log = logging.getLogger(__name__)
_SEXES = {"m": "m", "male": "m", "f": "f", "female": "f"}


def _read_speakers(path: Path, report: Report) -> dict[str, str]:
    listed: dict[str, list[str]] = {}
    if (path / "spk2utt").exists():
        for speaker, utterances in read_lists(path / "spk2utt", report=report).items():
            for utterance in utterances:
                listed.setdefault(utterance, []).append(speaker)
    if listed and not (path / "utt2spk").exists():
        utt2spk = {utterance: speakers[0] for utterance, speakers in listed.items() if len(speakers) == 1}
    else:
        utt2spk = dict(read_map(path / "utt2spk", report))
    for utterance in sorted(listed.keys() | utt2spk.keys()) if listed else []:
        if listed.get(utterance) != [utt2spk.get(utterance)]:
            report(f"{path / 'spk2utt'}: it disagrees with utt2spk on {utterance}; delete it, as utt2spk is enough")
    return utt2spk


def _read_sexes(path: Path, report: Report) -> dict[str, str]:
    sexes = {}
    for speaker, sex in (read_map(path, report) if path.exists() else {}).items():
        if sex.lower() in _SEXES:
            sexes[speaker] = _SEXES[sex.lower()]
        else:
            report(f"{path}: key {speaker}: '{sex}' is not known; write m or f")
    return sexes


def _read_frame_shift(path: Path) -> str:
    text = " ".join(line for _, line in read_lines(path)) if path.exists() else ""
    if text:
        parse_float(text, str(path))
    return text


def read_data_dir(path: Path, report: Report = fail, locate: bool = True) -> DataDir:
    """Read and check. If `report` returns, the result holds only the utterances that are sound."""
    utt2spk = _read_speakers(path, report)
    has_audio = (path / "wav.scp").exists() or not (path / "feats.scp").exists()
    files = [file for file in optional_tables(path) if has_audio or file.name != "feats.scp"]
    tables = {file.name: dict(read_entries(file, allow_bare=file.name == "text", report=report)) for file in files}
    listed = read_entries(path / ("wav.scp" if has_audio else "feats.scp"), report=report)
    wav = {}
    for recording, entry in listed.items() if has_audio else ():
        if found := located(entry, path) if locate else entry:
            wav[recording] = found
        else:
            report(f"{listed.name}: key {recording}: there is no file {entry}; correct the path")
    segments = read_segments(path / "segments", report) if (path / "segments").exists() else None
    utterances = segments if segments is not None and has_audio else listed
    for utterance in sorted(utterances.keys() - utt2spk.keys()):
        report(f"{path / 'utt2spk'} has no line for {utterance} of {utterances.name}; add one, or remove the utterance")
    sound = []
    for utterance in utt2spk:
        needed: list[tuple[Map[Any], str]] = [] if segments is None else [(segments, utterance)]
        recording = segments[utterance].recording if has_audio and segments and utterance in segments else utterance
        if lacking := [(table, key) for table, key in [*needed, (listed, recording)] if key not in table]:
            table, key = lacking[0]
            report(f"{table.name} has no line for {key}; add one, or remove the utterance {utterance}")
        elif recording in wav or not has_audio:
            sound.append(utterance)
    for name in (name for name in tables if key_kind(name) == "utterance"):
        for utterance in sorted(tables[name].keys() - utt2spk.keys() - utterances.keys()):
            report(f"{path / name}: key {utterance}: there is no such utterance; remove the line")
    if not has_audio:
        tables["feats.scp"] = listed
    sexes = _read_sexes(path / "spk2gender", report)
    return DataDir(wav, utt2spk, segments or {}, sexes, tables, _read_frame_shift(path / FRAME_SHIFT)).subset(sound)


def read_speaker_folders(folder: Path, report: Report = fail) -> DataDir:
    speakers, listing = list_speakers(folder)
    for path, problem in sorted(listing.problems.items()):
        report(f"{path}: {problem}")
    if listing.passed_over:
        log.info("%s: passed over %d that are not recordings", folder, listing.passed_over)
    wav, utt2spk, names = {}, {}, dict[str, str]()
    for name, files in speakers.items():
        speaker = as_key(name)
        if names.setdefault(speaker, name) != name:
            raise InputError(f"{folder}: '{name}' and '{names[speaker]}' both become {speaker}; rename one")
        stems = [as_key(escaped("-".join(file.relative_to(folder).with_suffix("").parts))) for file in files]
        counts = Counter(stems)
        for index, (file, stem) in enumerate(zip(files, stems, strict=True)):
            key = stem if counts[stem] == 1 else f"{stem}-{index}"
            while key in wav:
                key += "+"
            try:
                check_key(key)
                wav[key], utt2spk[key] = wav_entry(file), speaker
            except InputError as error:
                report(str(error))
    return DataDir(wav, utt2spk)


def is_data_dir(path: Path) -> bool:
    return any(os.path.exists(path / name) for name in ("wav.scp", "utt2spk", "spk2utt"))


def read_any(path: Path, report: Report = fail) -> DataDir:
    """A data directory, or a folder with a subfolder per speaker."""
    return read_data_dir(path, report) if is_data_dir(path) else read_speaker_folders(path, report)
