"""Find recordings in folders, and name them in ways that a table can hold."""

import os
import re
import shlex
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from speakertools.arrays import Floats
from speakertools.errors import InputError, some
from speakertools.io.audio.file import EXTENSIONS, FOREIGN_EXTENSIONS, write_wav
from speakertools.io.tables.streams import is_command, split_offset
from speakertools.io.tables.text import is_visible


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in EXTENSIONS | FOREIGN_EXTENSIONS


def _visible(folder: Path) -> list[Path]:
    """macOS leaves ._name.wav files and __MACOSX folders that are not audio."""
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}; check the path") from None


def audio_files(folder: Path, above: frozenset[Path] = frozenset()) -> list[Path]:
    """All audio at any depth, in order. Linked folders are followed, but not in circles."""
    if folder.resolve() in above:
        return []
    found = []
    for path in _visible(folder):
        if path.is_dir():
            found += audio_files(path, above | {folder.resolve()})
        elif is_audio(path):
            found.append(path)
    return found


def speaker_files(folder: Path) -> dict[str, list[Path]]:
    """The recordings of each speaker, from one subfolder per speaker."""
    layout = "put each speaker's recordings in a subfolder with that speaker's name"
    speakers: dict[str, list[Path]] = {}
    if loose := [path.name for path in _visible(folder) if is_audio(path) and not path.is_dir()]:
        raise InputError(f"{folder}: {some(loose)} belong(s) to no speaker; {layout}")
    for path in filter(Path.is_dir, _visible(folder)):
        if not (files := audio_files(path)):
            raise InputError(f"{path}: this speaker has no audio files; add some, or remove the folder")
        name = unicodedata.normalize("NFC", path.name)  # macOS and Linux encode accents differently
        if not is_visible(name):
            raise InputError(f"{str(path)!r}: the name holds invisible or undecodable characters; rename the folder")
        speakers.setdefault(name, []).extend(files)
    if not speakers:
        raise InputError(f"{folder} holds no wav.scp and no speakers; {layout}")
    return speakers


def as_key(name: str) -> str:
    return re.sub(r"\s+", "_", name)


def files_named_in(entry: str) -> Iterator[os.stat_result]:
    """The file of a wav.scp entry, or the words of its command that are files."""
    with suppress(ValueError):  # quoting that only the shell understands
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


def write_numbered_wav(folder: Path, key: str, number: int, samples: Floats, rate: int, coding: str = "PCM_16") -> str:
    """Write a key's audio, and return its wav.scp entry. The number keeps apart keys that a file system would not."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{quote(key, safe='')[:100].lstrip('.')}.{number}.wav"
    write_wav(path, samples, rate, coding)
    return wav_entry(path)
