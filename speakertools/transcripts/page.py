"""One page with a recording's timeline, its talk times and its sound."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path

from speakertools.io.audio.coding import encoded
from speakertools.io.data.recordings import Clip
from speakertools.io.data.turns import Turn, talk_times
from speakertools.io.names import escaped
from speakertools.io.tables.table import progress_in_seconds
from speakertools.io.tables.text import write_lines
from speakertools.vad.speech import RATE

_BITS_PER_SECOND = 32_000  # 19 MB of page for an hour. Every browser plays MP3, and seeks exactly at a constant rate.
_PIXELS_PER_SECOND, _TICK_PIXELS = 6, 90
_HUE_STEP = 137.5  # degrees: the golden angle, which keeps any number of colours apart


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def _text(name: str) -> str:
    return f"<bdi>{escape(escaped(name))}</bdi>"


def _colour(place: int) -> str:
    return f'style="--colour: hsl({(210 + place * _HUE_STEP) % 360:.0f} 60% 52%)"'


def _table(turns: Sequence[Turn], times: dict[str, float]) -> Iterator[str]:
    counts = Counter(turn.speaker for turn in turns)
    surest_first = sorted(turns, key=lambda turn: -(turn.probability or 0))
    least = {turn.speaker: f"<td>{turn.probability:.2f}" for turn in surest_first if turn.probability is not None}
    yield f"<h2>Talk time</h2><table><tr><th>Speaker<th>Time<th>Share<th>Turns{'<th>Probability' * bool(least)}"
    for place, (name, seconds) in enumerate(times.items()):
        cells = f"<td>{_clock(seconds)}<td>{seconds / sum(times.values()):.0%}<td>{counts[name]}{least.get(name, '')}"
        yield f"<tr {_colour(place)}><th>{_text(name)}{cells}"
    yield "</table>"


def _timeline(turns: Sequence[Turn], names: list[str], seconds: float) -> Iterator[str]:
    yield "<h2>Timeline</h2><p>Click a turn to hear it. <label><input id=fit type=checkbox checked autocomplete=off>"
    yield "Fit to the window</label><div class=timeline><div class=names><div></div>"
    yield "".join(f"<div>{_text(name)}</div>" for name in names) + "</div><div class=scroll>"
    yield f'<div id=lanes data-seconds="{seconds}" data-pixels="{seconds * _PIXELS_PER_SECOND:.0f}"><div class=lane>'
    step = min(_TICK_PIXELS // _PIXELS_PER_SECOND, max(1, round(seconds / 8)))
    every = max(1, round(seconds / step / 8))
    for number, at in enumerate(range(0, int(seconds) + 1, step)):
        kind = " class=minor hidden" * bool(number % every)
        yield f'<span{kind} style="left: {at / seconds:.4%}">{_clock(at)}</span>'
    for place, name in enumerate(names):
        yield f"</div><div class=lane {_colour(place)}>"
        for turn in (turn for turn in turns if turn.speaker == name):
            title = escape(escaped(f"{name}, {_clock(turn.start)} to {_clock(turn.end)}"))
            where = f"left: {turn.start / seconds:.4%}; width: {(turn.end - turn.start) / seconds:.4%}"
            times = f'data-start="{turn.start:.2f}" data-end="{turn.end:.2f}"'
            yield f'<button title="{title}" style="{where}" {times}></button>'
    yield "</div><div id=now></div></div></div></div>"


def write_timeline(path: Path | str, clip: Clip, turns: Sequence[Turn], title: str) -> None:
    style, script = (Path(__file__).with_suffix(kind).read_text(encoding="utf-8") for kind in (".css", ".js"))
    heard = clip.audio.single_channel(clip.channel, clip.start, clip.stop)
    blocks = replace(clip, channel="mix" if heard is None else heard).blocks(RATE)
    sound = encoded(
        progress_in_seconds(blocks, RATE, lambda: clip.seconds, "page"), RATE, "mp3", _BITS_PER_SECOND, True
    )
    times, script_hash = talk_times(turns), base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; media-src blob:; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'"
    lines = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        f"<title>{escape(escaped(title))}</title><style>{style}</style><h1>{_text(title)}</h1>",
        "<audio controls></audio>",
        *_timeline(turns, list(times), max(clip.seconds, 0.01)),
        *(_table(turns, times) if any(times.values()) else ["<p>Nobody speaks in this recording."]),
        f'<script id=sound type="text/plain">{base64.b64encode(sound).decode()}</script>',
        f"<script>{script}</script></html>",
    ]
    write_lines(path, lines)
