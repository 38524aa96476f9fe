"""Read and check sources of labelled speech: Kaldi data directories in any order, and folders of speakers."""

import os
import shlex
from collections import Counter
from pathlib import Path

from speakertools.errors import InputError
from speakertools.io.data.datadir import UTTERANCE_TABLES, DataDir
from speakertools.io.data.folders import as_key, speaker_files, wav_entry
from speakertools.io.data.recordings import read_segments
from speakertools.io.tables.streams import is_command, split_offset
from speakertools.io.tables.text import Report, check_key, fail, read_entries, read_lists, read_map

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
            report(f"{path}: key {speaker}: '{sex}' is not known; write m or f, or leave the line out")
    return sexes


def _locate(entry: str, folder: Path) -> str | None:
    """An entry that works from any directory, or `None` if its file is nowhere.

    Relative paths start from the current directory, as in Kaldi. Published directories are
    often relative to their corpus, so the data directory and the two above it come next.
    """
    if is_command(entry):
        return entry if entry.startswith(("cd /", "cd '/", "cat '/")) else f"cd {shlex.quote(os.getcwd())} && {entry}"
    name, offset = split_offset(entry)
    for base in (Path(), folder, *list(folder.absolute().parents)[:2]):
        if os.path.isfile(base / name):
            return wav_entry(base / name) if offset is None else f"{os.path.abspath(base / name)}:{offset}"
    return None


def read_data_dir(path: Path, report: Report = fail, locate: bool = True) -> DataDir:
    """Read and check. If `report` returns, the result holds only the utterances that are sound."""
    utt2spk = _read_speakers(path, report)
    listed = read_entries(path / "wav.scp", report=report)
    wav = {}
    for recording, entry in listed.items():
        if found := _locate(entry, path) if locate else entry:
            wav[recording] = found
        else:
            report(f"{listed.name}: key {recording}: there is no file {entry}; correct the path")
    segments = read_segments(path / "segments", report) if (path / "segments").exists() else None
    audio = listed if segments is None else segments
    for utterance in sorted(audio.keys() - utt2spk.keys()):
        report(f"{path / 'utt2spk'} has no line for {utterance} of {audio.name}; add one, or remove the utterance")
    sound = []
    for utterance in utt2spk:
        recording = segments[utterance].recording if segments and utterance in segments else utterance
        if utterance not in audio or recording not in listed:
            lacking, key = (listed, recording) if utterance in audio else (audio, utterance)
            report(f"{lacking.name} has no line for {key}; add one, or remove the utterance {utterance}")
        elif recording in wav:
            sound.append(utterance)
    tables: dict[str, dict[str, str]] = {}
    for file in sorted(file for name in UTTERANCE_TABLES for file in path.glob(name)):
        if file.name != "utt2spk" and (file.suffix == ".scp" or file.name.replace("_", "").isalnum()):
            tables[file.name] = read_entries(file, allow_bare=file.name == "text", report=report)
            for utterance in sorted(tables[file.name].keys() - utt2spk.keys() - audio.keys()):
                report(f"{file}: key {utterance}: there is no such utterance; remove the line")
    return DataDir(wav, utt2spk, segments or {}, _read_sexes(path / "spk2gender", report), tables).subset(sound)


def read_speaker_folders(folder: Path) -> DataDir:
    wav, utt2spk, names = {}, {}, dict[str, str]()
    for name, files in speaker_files(folder).items():
        speaker = as_key(name)
        if names.setdefault(speaker, name) != name:
            raise InputError(f"{folder}: '{name}' and '{names[speaker]}' both become {speaker}; rename one")
        stems = [as_key("-".join(file.relative_to(folder).with_suffix("").parts)) for file in files]
        counts = Counter(stems)
        for index, (file, stem) in enumerate(zip(files, stems, strict=True)):
            entry, key = wav_entry(file), stem if counts[stem] == 1 else f"{stem}-{index}"
            while key in wav:
                key += "+"
            check_key(key)
            wav[key], utt2spk[key] = entry, speaker
    return DataDir(wav, utt2spk)


def is_data_dir(path: Path) -> bool:
    return (path / "wav.scp").exists() or (path / "utt2spk").exists()


def read_any(path: Path, report: Report = fail) -> DataDir:
    """A data directory, or a folder with a subfolder per speaker."""
    return read_data_dir(path, report) if is_data_dir(path) else read_speaker_folders(path)
