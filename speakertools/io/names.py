"""Users' names, as text that a terminal or a table can hold."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from urllib.parse import quote

log = logging.getLogger(__name__)
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\u2028-\u202e\u2060\ufeff\ud800-\udfff]")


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
