"""Which sound tracks of a file hold its people, and which hold a dubbing, a commentary or a description."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from av import AudioStream

_UNKNOWN_LANGUAGES = ("", "und", "unk", "mis", "mul", "zxx")  # ISO 639-2's codes that name no one language
_ROLES = {"comment": "commentary", "visual_impaired": "description", "descriptions": "description", "dub": "dubbed"}
_ROLE_IN_TITLE = re.compile(r"commentary|audio description|descriptive", re.IGNORECASE)


def _tag(track: "AudioStream", name: str) -> str:
    return next((value for key, value in track.metadata.items() if key.lower() == name), "")


def _language(track: "AudioStream") -> str:
    """Without a region, so that en-US is en."""
    language = _tag(track, "language").lower().partition("-")[0]
    return "" if language in _UNKNOWN_LANGUAGES else language


def _has_flag(track: "AudioStream", name: str) -> bool:
    import av

    return bool(track.disposition & av.stream.Disposition[name])


def _role(track: "AudioStream") -> str:
    titled = _ROLE_IN_TITLE.search(" ".join(_tag(track, name) for name in ("title", "name", "handler_name")))
    return next((role for flag, role in _ROLES.items() if _has_flag(track, flag)), titled[0].lower() if titled else "")


def alternative_tracks(tracks: Sequence["AudioStream"]) -> dict[int, str]:
    """What to call each track that a player would offer in place of the default one, by its place in `tracks`.

    Tracks without such a mark may be other microphones, so they count as the recording's own.
    """
    default = min(tracks, key=lambda track: (not _has_flag(track, "default"), bool(_role(track))))
    usual = {"", _language(default), _role(default)}
    marks = [(_language(track), _role(track)) for track in tracks]
    return {place: " ".join(own).strip() for place, own in enumerate(marks) if not usual.issuperset(own)}
