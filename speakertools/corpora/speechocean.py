"""speechocean762 (OpenSLR 101): English read by native Mandarin speakers. The adults of its test part are evaluated."""

from dataclasses import replace
from pathlib import Path

from speakertools.corpora.corpus import Corpus, require_folder, unstressed_lexicon
from speakertools.corpora.download import Resource
from speakertools.io.data.datadir import DataDir, combine
from speakertools.io.data.entries import wav_entry
from speakertools.io.data.sources import read_data_dir
from speakertools.io.tables.text import parse_float, read_map

RESOURCES = [Resource("101/speechocean762.tar.gz", "speechocean762")]
_ADULT_AGE = 18


def _read_part(home: Path, part: str) -> DataDir:
    data = read_data_dir(home / part, locate=False)
    return replace(data, wav={key: wav_entry(home / entry) for key, entry in data.wav.items()})


def prepare(root: Path) -> Corpus:
    home = require_folder(root / "speechocean762", "speechocean762")
    train, test = _read_part(home, "train"), _read_part(home, "test")
    ages = read_map(home / "test" / "spk2age")
    adults = {speaker for speaker in test.spk2utt if parse_float(ages[speaker], ages.name) >= _ADULT_AGE}
    background = combine([train, test.of_speakers(test.spk2utt.keys() - adults)])
    excerpt = "" if all(entry.lower().endswith(".wav") for entry in train.wav.values()) else " (re-encoded excerpt)"
    parts = {"background": background, "eval": test.of_speakers(adults)}
    return Corpus(
        f"speechocean762 test adults{excerpt}",
        parts,
        {"lexicon.txt": unstressed_lexicon(home / "resource" / "lexicon.txt")},
    )
