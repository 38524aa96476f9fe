"""The values of a wav.scp: made from paths, and traced back to files."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from speakertools.arrays import Floats
from speakertools.errors import InputError
from speakertools.io.audio.wav import channel_entry, split_channel_entry, write_wav
from speakertools.io.tables.streams import is_command, split_offset


def files_named_in(entry: str) -> Iterator[os.stat_result]:
    """The file of a wav.scp entry, or the words of its command that are files."""
    with suppress(ValueError):  # quoting that only the shell understands
        entry = split_channel_entry(entry)[0]
        words = shlex.split(entry.rstrip("| ")) if is_command(entry) else [split_offset(entry)[0]]
        base = words[1] if words[:1] == ["cd"] and words[1:] else ""
        yield from (os.stat(path) for word in words if os.path.isfile(path := os.path.join(base, word)))


def wav_entry(path: Path) -> str:
    """A wav.scp value that reads exactly this file, even if its name looks like a command or an offset."""
    name = os.path.abspath(path)
    if re.search("[\n\r\ud800-\udfff]", name):
        raise InputError(f"{name!r}: a table cannot hold a line break or bytes that are not UTF-8; rename the file")
    if is_command(name) or name != name.strip() or name.endswith("]") or split_offset(name)[1] is not None:
        return f"cat {shlex.quote(name)} |"
    return name


def located(entry: str, folder: Path) -> str | None:
    """An entry that works from any directory, or `None` if its file is nowhere.

    Relative paths start from the current directory, as in Kaldi. Published directories are
    often relative to their corpus, so the data directory and the two above it come next.
    """
    entry, channel = split_channel_entry(entry)
    if is_command(entry):
        is_fixed = entry.startswith(("cd /", "cd '/", "cat '/"))
        return channel_entry(entry if is_fixed else f"cd {shlex.quote(os.getcwd())} && {entry}", channel)
    name, offset = split_offset(entry)
    for base in (Path(), folder, *list(folder.absolute().parents)[:2]):
        if os.path.isfile(path := base / name):
            return channel_entry(wav_entry(path) if offset is None else f"{os.path.abspath(path)}:{offset}", channel)
    return None


def write_numbered_wav(folder: Path, key: str, number: int, samples: Floats, rate: int, coding: str = "PCM_16") -> str:
    """Write a key's audio, and return its wav.scp entry. The number keeps apart keys that a file system would not."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{quote(key, safe='')[:100].lstrip('.')}.{number}.wav"
    write_wav(path, [samples], rate, coding)
    return wav_entry(path)
