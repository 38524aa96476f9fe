"""Which enrolled speaker a name means, given that one name can be spelt in several ways."""

import logging
from collections.abc import Collection

from speakertools.backend.decisions import NO_SPEECH, UNKNOWN
from speakertools.errors import InputError
from speakertools.io.names import as_key, composed, is_visible

log = logging.getLogger(__name__)


def require_possible_names(names: Collection[str]) -> None:
    for name in names:
        if not isinstance(name, str) or not name.strip() or not is_visible(name):
            raise InputError(f"{name!r} cannot be a speaker's name; give text without invisible characters")
    if reserved := sorted(name for name in names if name.lower() in (UNKNOWN, NO_SPEECH)):
        raise InputError(f"'{reserved[0]}' is an answer, so it cannot be a speaker's name; rename or move it")


def stored_name(name: str, enrolled: Collection[str]) -> str:
    """The enrolled name that the user typed, or copied from an RTTM file."""
    spellings = {as_key(composed(each)): each for each in enrolled} | {composed(each): each for each in enrolled}
    if (found := spellings.get(composed(name))) is None:
        raise InputError(f"there is no speaker {name}; see 'sid-speakers list'")
    return name if name in enrolled else found


def enrolled_spellings(names: Collection[str], enrolled: Collection[str], are_ids: bool) -> dict[str, str]:
    """The name under which each is stored. `are_ids` says that they come from a table, which cannot hold spaces.

    Accents in another encoding make no other name, and neither does the id that a table has for a name with spaces.
    Names that only look alike stay apart, with a warning.
    """
    exact, given = {name: name for name in enrolled}, set(map(composed, names))
    by_text = {composed(name): name for name in enrolled}
    free = {text: name for text, name in by_text.items() if text not in given}
    by_id = {as_key(text): name for text, name in free.items()}
    spellings = {}
    for name in sorted(names):
        text = composed(name)
        twin = (by_id.get(text) if are_ids else None) or free.get(as_key(text))
        spellings[name] = exact.get(name) or by_text.setdefault(text, twin or name)
        if spellings[name] != name:
            log.info("'%s' is taken to be the speaker '%s'", name, spellings[name])
    lookalikes: dict[str, str] = {}
    in_use = set(spellings.values())
    for name in dict.fromkeys([*enrolled, *spellings.values()]):
        first = lookalikes.setdefault(as_key(composed(name).strip()).casefold(), name)
        if first != name and {first, name} & in_use:
            remedy = "if they are one person, join them with 'sid-speakers merge'"
            log.warning("'%s' and '%s' are two speakers; %s", first, name, remedy)
    return spellings
