"""A telephone corpus such as SPIDRE, from a manifest that its user writes, perhaps in a spreadsheet."""

import csv
import os
import re
import shlex
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from speakertools.errors import InputError, naming
from speakertools.io.audio.wav import channel_entry
from speakertools.io.data.datadir import DataDir
from speakertools.io.data.entries import wav_entry
from speakertools.io.names import as_key
from speakertools.io.tables.streams import is_command
from speakertools.io.tables.text import check_key, read_lines

COLUMNS = ("file", "channel", "speaker", "conversation", "handset")
ROLES = ("train", "test")
_CHANNELS = {"0": 0, "a": 0, "left": 0, "1": 1, "b": 1, "right": 1}


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows below the header, which also shows the separator. A title may stand above it."""
    header: list[str] = []
    separator = ""
    for number, line in read_lines(path, strip=False):
        for candidate in separator or ",\t; ":
            try:
                cells = [
                    cell.strip()
                    for cell in next(
                        csv.reader([line], delimiter=candidate, skipinitialspace=True, strict=bool(header))
                    )
                ]
            except csv.Error as error:
                raise InputError(
                    f"{path}, line {number}: {error}; check its quotes, and keep each row on one line"
                ) from None
            if not header and set(COLUMNS) <= set(names := [cell.lower() for cell in cells]):
                header, separator = names, candidate
                if repeated := [name for name in (*COLUMNS, "role") if header.count(name) > 1]:
                    raise InputError(f"{path}, line {number}: the column '{repeated[0]}' stands twice; keep one")
                break
            if header and any(cells[len(header) :]):
                raise InputError(
                    f"{path}, line {number}: it has more cells than the header; quote cells that hold '{separator}'"
                )
            if header and any(cells):
                yield number, dict(zip(header, cells, strict=False))
    if not header:
        raise InputError(f"{path}: it has no header row; name the columns {', '.join(COLUMNS)}")


def _name(cell: str) -> str:
    """A cell as an id, without what spreadsheets and input methods add: full-width letters, or 12.0 for 12."""
    text = unicodedata.normalize("NFKC", cell)
    if re.fullmatch(r"[0-9]{1,15}(\.0+|(\.[0-9]+)?E\+0[0-9])", text) and float(text).is_integer():
        return str(int(float(text)))
    return as_key(text)


def _plain_spelling(*names: str) -> str:
    return " ".join(name.casefold().strip(".,;:'\"") for name in names)


def _entry(file: str, folder: Path) -> str:
    """Paths and commands start from the manifest's folder. The name of an existing file is never run."""
    if os.path.isfile(folder / file):
        return wav_entry(folder / file)
    if is_command(file):
        return f"cd {shlex.quote(os.path.abspath(folder))} && {file}"
    raise InputError(f"there is no file {folder / file}; give paths from the manifest's folder")


def read_manifest(path: Path) -> DataDir:
    """One utterance per conversation side, with the tables utt2conversation, utt2handset and, if given, utt2role."""
    tables: dict[str, dict[str, str]] = {"utt2conversation": {}, "utt2handset": {}, "utt2role": {}}
    data = DataDir({}, {}, tables=tables)
    sides: dict[tuple[str, int], int] = {}
    spellings: dict[str, str] = {}
    for number, row in _rows(path):
        with naming(f"{path}, line {number}"):
            if empty := [column for column in COLUMNS if not row.get(column)]:
                raise InputError(f"its {empty[0]} is empty; fill in every cell")
            if (channel := _CHANNELS.get(_name(row["channel"]).lower())) is None:
                raise InputError(
                    f"'{row['channel']}' is not a channel; write A or B, or count from 0 (sph2pipe's 1 is A)"
                )
            speaker, conversation, handset = (_name(row[column]) for column in COLUMNS[2:])
            utterance, entry = f"{speaker}-{conversation}", _entry(row["file"], path.parent)
            for key, plain in (
                (speaker, _plain_spelling(speaker)),
                (f"{speaker}-{handset}", _plain_spelling(speaker, handset)),
            ):
                if spellings.setdefault(plain, key) != key:
                    twins = f"'{key}' and '{spellings[plain]}'"
                    raise InputError(f"{twins} differ only in case or punctuation; spell them alike, or further apart")
            check_key(f"{utterance}-{handset}")
            if utterance in data.utt2spk:
                raise InputError(f"speaker {speaker} has the conversation {conversation} twice; keep one row")
            if (first := sides.setdefault((entry, channel), number)) != number:
                raise InputError(f"line {first} has the same file and channel; give each side once")
            if role := row.get("role", "").lower():
                if role not in ROLES:
                    raise InputError(f"'{row['role']}' is not a role; write train or test")
                tables["utt2role"][utterance] = role
        data.wav[utterance], data.utt2spk[utterance] = channel_entry(entry, channel), speaker
        tables["utt2conversation"][utterance], tables["utt2handset"][utterance] = utterance, f"{speaker}-{handset}"
    if not data.utt2spk:
        raise InputError(f"{path}: it has no rows below the header; add one for each conversation side")
    if 0 < len(tables["utt2role"]) < len(data.utt2spk):
        raise InputError(f"{path}: only some rows have a role; fill in all, or remove the column")
    return data
