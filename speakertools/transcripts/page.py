"""One page on which a recording's turns are heard, read and corrected. Its code is in the files beside this one."""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path

from speakertools.io.audio.coding import encoded
from speakertools.io.data.recordings import Clip
from speakertools.io.data.turns import Turn, talk_times
from speakertools.io.names import escaped
from speakertools.io.tables.table import progress_in_seconds
from speakertools.io.tables.text import write_lines
from speakertools.transcripts.passages import Paragraph
from speakertools.vad.speech import RATE

_BITS_PER_SECOND = 32_000  # 19 MB of page for an hour. Every browser plays MP3, and seeks exactly at a constant rate.
_SCRIPTS = ("edits.js", "page.js")


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def as_html(text: str) -> str:
    return f"<bdi>{escape(escaped(text))}</bdi>"


def page_start(title: str, script: str) -> Iterator[str]:
    """The page may load nothing, and run only this script."""
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; media-src blob:; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'"
    yield '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    yield f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
    yield f"<title>{escape(escaped(title))}</title><style>{_asset('page.css')}</style><h1>{as_html(title)}</h1>"


def _data(title: str, seconds: float, turns: Sequence[Turn], paragraphs: Iterable[Paragraph]) -> str:
    """Speakers are counted from 0, in the order of their talk times."""
    places = {name: place for place, name in enumerate(talk_times(turns))}
    words = [
        (escaped(word.text), round(word.start, 2), round(word.end, 2), places.get(each.speaker or ""), not number)
        for each in paragraphs
        for number, word in enumerate(each.words)
        if word.text
    ]
    data = {
        "title": escaped(title),
        "seconds": seconds,
        "names": list(map(escaped, places)),
        "turns": [(places[turn.speaker], round(turn.start, 2), round(turn.end, 2), turn.probability) for turn in turns],
        "words": words,
    }
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")  # so that no text can end its element


def write_timeline(
    path: Path | str,
    clip: Clip,
    turns: Sequence[Turn],
    title: str,
    paragraphs: Iterable[Paragraph] = (),
    index: str | None = None,
) -> None:
    """`index` is the address of an archive's first page."""
    data, script = _data(title, max(clip.playing_seconds, 0.01), turns, paragraphs), "".join(map(_asset, _SCRIPTS))
    heard = clip.audio.single_channel(clip.channel, clip.start, clip.stop)
    blocks = replace(clip, channel="mix" if heard is None else heard).blocks(RATE)
    sound = encoded(
        progress_in_seconds(blocks, RATE, lambda: clip.seconds, "page"), RATE, "mp3", _BITS_PER_SECOND, True
    )
    lines = [
        *page_start(title, script),
        f'<p><a id=index href="{index}">All people and recordings</a></p>' if index else "",
        _asset("page.html"),
        f'<script id=data type="application/json">{data}</script>',
        f'<script id=sound type="text/plain">{base64.b64encode(sound).decode()}</script>',
        f"<script>{script}</script></html>",
    ]
    write_lines(path, lines)
