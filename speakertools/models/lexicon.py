"""Pronunciations of words."""

import unicodedata
from collections.abc import Iterable, Sequence

from speakertools.errors import InputError, some
from speakertools.models.hmm import SILENCE, UNKNOWN

Pronunciation = tuple[str, ...]
# Kaldi's lexicons give silence and noise "words" these phones.
_RESERVED = {"sil": SILENCE, "SIL": SILENCE, "spn": UNKNOWN, "SPN": UNKNOWN}


def _plain(word: str) -> str:
    """Case and the encoding of accents do not make another word."""
    return unicodedata.normalize("NFC", word).casefold()


class Lexicon:
    def __init__(self, entries: Iterable[tuple[str, Sequence[str]]]) -> None:
        found: dict[str, set[Pronunciation]] = {}
        for word, phones in entries:
            found.setdefault(_plain(word), set()).add(tuple(map(_RESERVED.get, phones, phones)))
        self._words = {word: sorted(options) for word, options in found.items()}

    def __contains__(self, word: str) -> bool:
        return _plain(word) in self._words

    def pronunciations(self, word: str) -> list[Pronunciation]:
        return self._words.get(_plain(word), [(UNKNOWN,)])

    @property
    def phones(self) -> list[str]:
        used = {phone for options in self._words.values() for option in options for phone in option}
        return [SILENCE, UNKNOWN, *sorted(used - {SILENCE, UNKNOWN})]

    def check_phones(self, known: list[str]) -> None:
        if foreign := sorted(set(self.phones) - set(known)):
            raise InputError(f"the model lacks the phones {some(foreign)}; use the lexicon that it was trained with")
