"""Read lexicons: a word and its phones on each line."""

import re
from collections.abc import Iterator
from pathlib import Path

from speakertools.errors import InputError
from speakertools.io.tables.text import read_lines
from speakertools.models.lexicon import Lexicon

_PROBABILITY = re.compile(r"[01]?\.[0-9]+|1\.?")  # the second field of Kaldi's lexiconp.txt
_VARIANT = re.compile(r"(?<=.)\([0-9]+\)$")  # the CMU dictionary writes a second pronunciation as WORD(2)


def lexicon_entries(name: Path | str) -> Iterator[tuple[str, list[str]]]:
    empty = True
    for number, line in read_lines(name):
        if line.startswith(";;;"):  # a comment in the CMU dictionary
            continue
        word, *phones = line.split()
        if len(phones) > 1 and _PROBABILITY.fullmatch(phones[0]):
            del phones[0]
        if not phones:
            raise InputError(f"{name}, line {number}: {word} has no phones; write the word, a space and its phones")
        empty = False
        yield _VARIANT.sub("", word), phones
    if empty:
        raise InputError(f"{name}: the lexicon is empty; write a word and its phones on each line")


def read_lexicon(name: Path | str) -> Lexicon:
    return Lexicon(lexicon_entries(name))
