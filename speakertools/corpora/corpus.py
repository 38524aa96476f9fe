"""What every corpus module gives to the recipes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from speakertools.errors import InputError
from speakertools.io.audio.file import AudioFile
from speakertools.io.data.datadir import DataDir
from speakertools.io.data.entries import wav_entry
from speakertools.io.data.recordings import Clip
from speakertools.store.lexicon import lexicon_entries


@dataclass(frozen=True)
class Corpus:
    description: str  # goes into every result table, so it says what is synthetic or simulated
    parts: dict[str, DataDir]  # such as background and eval
    files: dict[str, list[str]] = field(default_factory=dict)  # the lines of others, such as lexicon.txt


def data_of_files(
    files: Iterable[tuple[Path, str]], sexes: dict[str, str], tables: dict[str, dict[str, str]]
) -> DataDir:
    """A data directory of files and their speakers, whose names are the utterance ids."""
    wav, utt2spk = {}, {}
    for file, speaker in files:
        wav[file.stem], utt2spk[file.stem] = wav_entry(file), speaker
    return DataDir(wav, utt2spk, {}, sexes, tables).subset(utt2spk)


def durations(data: DataDir) -> dict[str, float]:
    """The seconds of each recording."""
    return {recording: Clip(AudioFile(entry)).seconds for recording, entry in data.wav.items()}


def unstressed_lexicon(path: Path) -> list[str]:
    """An English lexicon without stress digits, which would only split each vowel's few frames three ways."""
    return sorted(
        {" ".join([word, *(phone.rstrip("012") for phone in phones)]) for word, phones in lexicon_entries(path)}
    )


def require_folder(path: Path, corpus: str) -> Path:
    if not path.is_dir():
        raise InputError(
            f"{path} does not exist; give the folder that holds the corpus, or run 'sid-data download {corpus}'"
        )
    return path
