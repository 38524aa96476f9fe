"""Users' names, as text that a terminal or a table can hold."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from urllib.parse import quote, unquote

log = logging.getLogger(__name__)
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\u2028-\u202e\u2060\ufeff\ud800-\udfff]")
# What diarizers call a voice before anyone has named it. In the next recording it would be someone else.
_PLACEHOLDER = re.compile(r"unknown|no-speech|(unknown|speaker|spk)[-_ ]?\d+|voice-\d+", re.IGNORECASE)


def is_placeholder(name: str) -> bool:
    return _PLACEHOLDER.fullmatch(name) is not None


def is_visible(text: str) -> bool:
    """Whether it is free of characters that would make two names look alike. Joiners are part of some scripts."""
    return _INVISIBLE.search(text) is None


def escaped(text: str) -> str:
    """With escapes such as \\n or \\x1b in place of what is not visible."""
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)


def composed(name: str) -> str:
    """macOS and Linux encode accents differently."""
    return unicodedata.normalize("NFC", name)


def as_key(name: str) -> str:
    return re.sub(r"\s+", "_", name)


def distinct_keys(names: Iterable[str]) -> dict[str, str]:
    """Each name as one word. Where two would become the same word, the changed one is written as in a URL."""
    keys = {name: as_key(escaped(name)) for name in names}
    uses = Counter(keys.values())
    for name, key in keys.items():
        if uses[key] > 1 and key != name:
            other = quote(name, errors="surrogateescape")
            while other in uses:
                other += "+"
            log.warning("'%s' is written as %s, because %s would also stand for another name", name, other, key)
            keys[name], uses[other] = other, 1
    return keys


def with_spaces(keys: Collection[str]) -> dict[str, str]:
    """The name behind each key of `distinct_keys`. Beside Ann%20Lee, the underscore of Ann_Lee is the name's own."""
    quoted = {key: unquote(key.rstrip("+")) for key in keys if "%20" in key}
    literal = set(map(as_key, quoted.values()))
    spaced = {key: re.sub(r"(?<=[^_])_(?=[^_])", " ", key) for key in keys if " " not in key and key not in literal}
    return {key: key if is_placeholder(key) else quoted.get(key) or spaced.get(key, key) for key in keys}
