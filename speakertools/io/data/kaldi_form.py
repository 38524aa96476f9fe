"""Write data directories in the one form that Kaldi's scripts take, and say where another falls short of it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from speakertools.errors import InputError, some
from speakertools.io.atomic import transaction
from speakertools.io.audio.file import AudioFile
from speakertools.io.audio.wav import channel_entry
from speakertools.io.data.datadir import CORE_FILES, FRAME_SHIFT, DataDir, key_kind, optional_tables
from speakertools.io.data.recordings import Clip, Segment
from speakertools.io.tables.text import Report, fail, map_lines, write_lines, write_map

_CHANNEL_NAMES = "AB"  # as in reco2file_and_channel


def sorts_by_speaker(utt2spk: Mapping[str, str]) -> bool:
    """Kaldi needs the order of utterances to be the order of their speakers too."""
    speakers = [utt2spk[utterance] for utterance in sorted(utt2spk)]
    return speakers == sorted(speakers)


def in_kaldi_order(data: DataDir) -> DataDir:
    """Put the speaker before each utterance id, if the two orders disagree. The table utt2orig keeps the old ids."""
    if sorts_by_speaker(data.utt2spk):
        return data
    # The separator must sort before whatever continues a speaker id: 1-, 13- and 1_2- do, but a- and a-b- may not.
    for separator in "-#!":
        names = {utterance: f"{speaker}{separator}{utterance}" for utterance, speaker in data.utt2spk.items()}
        renamed = replace(data, tables={"utt2orig": {name: name for name in names}, **data.tables}).renamed(names)
        if len(renamed.utt2spk) == len(names) and sorts_by_speaker(renamed.utt2spk):
            return renamed
    raise InputError("no prefix sorts these utterances by speaker; take '!' out of the speaker ids")


def _with_channels_apart(data: DataDir) -> DataDir:
    """Kaldi's scripts take no fifth field, so each channel in use becomes a recording of its own, such as call-B."""
    names: dict[tuple[str, int | None], str] = {}
    taken = set(data.keys("recording"))
    for segment in data.segments.values():
        if (source := (segment.recording, segment.channel)) not in names:
            name, channel = source
            if channel is not None:
                name += f"-{_CHANNEL_NAMES[channel : channel + 1] or channel}"
                while name in taken:
                    name += "+"
            names[source] = name
            taken.add(name)

    def spread(table: Mapping[str, str], table_name: str) -> dict[str, str]:
        values = {}
        for (recording, channel), name in names.items():
            if (value := table.get(recording)) is None:
                continue
            if table_name == "wav.scp":
                value = channel_entry(value, channel)
            elif table_name == "reco2file_and_channel" and channel in (0, 1):
                value = f"{value.split()[0]} {_CHANNEL_NAMES[channel]}"
            values[name] = value
        return values

    return replace(
        data,
        wav=spread(data.wav, "wav.scp"),
        segments={
            key: Segment(names[each.recording, each.channel], each.start, each.end)
            for key, each in data.segments.items()
        },
        tables={
            name: spread(each, name) if key_kind(name) == "recording" else each for name, each in data.tables.items()
        },
    )


def with_plain_segments(data: DataDir, report: Report = fail) -> DataDir:
    """Segments of four fields, with a true end. If `report` returns, those whose end cannot be found are left out."""
    if all(segment.end != -1 and segment.channel is None for segment in data.segments.values()):
        return data

    @cache
    def seconds(recording: str) -> float:
        if recording not in data.wav:
            raise InputError("there is no wav.scp")
        return Clip(AudioFile(data.wav[recording])).seconds

    segments = {}
    for key, segment in data.segments.items():
        try:
            segments[key] = replace(segment, end=seconds(segment.recording)) if segment.end == -1 else segment
            if segments[key].end <= segment.start:
                raise InputError(f"its recording ends at {segments.pop(key).end:g} s; correct the segment")
        except InputError as error:
            report(f"key {key}: its segment ends at -1, and Kaldi needs the true end: {error}")
    return _with_channels_apart(replace(data, segments=segments).subset(segments))


def _tables_of(data: DataDir) -> dict[str, Mapping[str, str] | Mapping[str, list[str]]]:
    return {
        "wav.scp": data.wav,
        "utt2spk": data.utt2spk,
        "spk2utt": data.spk2utt,
        "segments": {key: segment.fields() for key, segment in data.segments.items()},
        "spk2gender": data.spk2gender,
        **data.tables,
    }


def write_data_dir(path: Path, data: DataDir) -> None:
    tables = {name: table for name, table in _tables_of(with_plain_segments(data)).items() if table}
    present = [file.name for file in [*(path / name for name in CORE_FILES), *optional_tables(path)] if file.exists()]
    if stale := [name for name in present if name not in tables and not (name == FRAME_SHIFT and data.frame_shift)]:
        raise InputError(f"{path} holds {some(stale)} of other data; remove it, or write to a new directory")
    path.mkdir(parents=True, exist_ok=True)
    with transaction():
        for name, table in tables.items():
            write_map(path / name, table)
        if data.frame_shift:
            write_lines(path / FRAME_SHIFT, [data.frame_shift])


def departures_from_kaldi(path: Path, data: DataDir) -> Iterator[str]:
    """What we read without trouble, and Kaldi's validate_data_dir.sh would not."""
    if not sorts_by_speaker(data.utt2spk):
        yield "utterance ids that do not sort by speaker"
    if any(segment.end == -1 or segment.channel is not None for segment in data.segments.values()):
        yield "segments that end at -1 or name a channel"
    for name, table in _tables_of(data).items():
        if not (path / name).exists():
            yield from [f"no {name}"] * bool(table)
            continue
        text = (path / name).read_bytes()
        lines = [line.split() for line in text.splitlines()]
        if b"\r" in text or not text.endswith(b"\n") or not all(lines):
            yield f"blank lines or other line ends in {name}"
        elif [line[0] for line in lines] != [key.encode() for key in sorted(table)]:
            yield f"unsorted or unused lines in {name}"
        elif name in ("spk2utt", "spk2gender") and lines != [line.encode().split() for line in map_lines(table)]:
            yield f"values in another order or spelling in {name}"
