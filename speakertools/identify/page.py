"""One page with a recording's timeline, its talk times and its sound."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path

from speakertools.features.detection import RATE
from speakertools.identify.audio import Audio, as_clip
from speakertools.io.audio.coding import encoded
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.turns import Turn, talk_times
from speakertools.io.names import escaped
from speakertools.io.tables.table import progress_in_seconds
from speakertools.io.tables.text import write_lines

_BITS_PER_SECOND = 32_000  # 19 MB of page for an hour. Every browser plays MP3, and seeks exactly at a constant rate.
_PIXELS_PER_SECOND, _TICK_PIXELS = 6, 90
_HUE_STEP = 137.5  # degrees: the golden angle, which keeps any number of colours apart
_STYLE = """
:root { color-scheme: light dark; --line: #8884 }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1200px; margin: 0 auto 2em; padding: 0 1em }
h1 { font-size: 1.4em; overflow-wrap: anywhere } h2 { font-size: 1.1em; margin: 1.6em 0 .4em }
audio { width: 100%; position: sticky; top: 0; z-index: 3 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25em .8em; text-align: right; border-bottom: 1px solid var(--line) }
th:first-child { text-align: left; border-left: .6em solid var(--colour, transparent); overflow-wrap: anywhere }
.timeline { display: flex } .names { flex: none; max-width: 25%; padding-right: .8em }
.names div, .lane { height: 32px; line-height: 32px; white-space: nowrap; overflow: hidden; text-overflow: ellipsis }
.scroll { flex: 1; overflow-x: auto } #lanes { position: relative; min-width: 100% }
.lane { position: relative; box-shadow: inset 0 -1px var(--line) }
.lane span { position: absolute; padding-left: 3px; font-size: 12px; border-left: 1px solid var(--line) }
.lane button { position: absolute; top: 4px; height: 24px; min-width: 3px; padding: 0; border: 0; border-radius: 3px }
.lane button { background: var(--colour); cursor: pointer }
.lane button:hover, .lane button:focus-visible, .lane button.playing { outline: 2px solid CanvasText; z-index: 1 }
#now { position: absolute; top: 0; bottom: 0; border-left: 2px solid crimson; pointer-events: none; z-index: 2 }
"""
_SCRIPT = """
const player = document.querySelector("audio"), lanes = document.getElementById("lanes");
const text = atob(document.getElementById("sound").textContent), bytes = new Uint8Array(text.length);
for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
player.src = URL.createObjectURL(new Blob([bytes], {type: "audio/mpeg"}));
let turn = null;
function choose(next) {
  turn?.classList.remove("playing");
  (turn = next)?.classList.add("playing");
}
lanes.onclick = event => {
  if (!event.target.dataset.start) return;
  choose(event.target);
  player.currentTime = turn.dataset.start;
  player.play();
};
player.onseeking = () => { if (turn && Math.abs(player.currentTime - turn.dataset.start) > 0.1) choose(null); };
setInterval(() => {
  document.getElementById("now").style.left = Math.min(99.8, 100 * player.currentTime / lanes.dataset.seconds) + "%";
  if (turn && player.currentTime >= turn.dataset.end) { player.pause(); choose(null); }
}, 30);
document.getElementById("fit").onchange = event => {
  lanes.style.width = event.target.checked ? "" : lanes.dataset.pixels + "px";
  lanes.querySelectorAll(".minor").forEach(tick => tick.hidden = event.target.checked);
};
"""


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def _text(name: str) -> str:
    return f"<bdi>{escape(escaped(name))}</bdi>"


def _colour(place: int) -> str:
    return f'style="--colour: hsl({(210 + place * _HUE_STEP) % 360:.0f} 60% 52%)"'


def _table(turns: Sequence[Turn], times: dict[str, float]) -> Iterator[str]:
    counts, doubts = Counter(turn.speaker for turn in turns), sorted(turns, key=lambda turn: -(turn.probability or 0))
    least = {turn.speaker: f"<td>{turn.probability:.2f}" for turn in doubts if turn.probability is not None}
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


def write_page(
    path: Path | str, audio: Audio, turns: Sequence[Turn], *, title: str = "Who spoke when", channel: Channel = "auto"
) -> None:
    """Write one HTML file that needs no other. It holds the sound too, so share it as you would the recording.

    path: the file.
    audio: the recording, as for `Speakers`.
    turns: from `diarize`.
    title: the heading.
    channel: as for `diarize`.
    """
    clip = as_clip(audio, channel)
    heard = clip.audio.single_channel(clip.channel, clip.start, clip.stop)
    blocks = replace(clip, channel="mix" if heard is None else heard).blocks(RATE)
    sound = encoded(
        progress_in_seconds(blocks, RATE, lambda: clip.seconds, "page"), RATE, "mp3", _BITS_PER_SECOND, True
    )
    times, script_hash = talk_times(turns), base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
    policy = f"default-src 'none'; media-src blob:; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'"
    lines = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        f"<title>{escape(escaped(title))}</title><style>{_STYLE}</style><h1>{_text(title)}</h1>",
        "<audio controls></audio>",
        *_timeline(turns, list(times), max(clip.seconds, 0.01)),
        *(_table(turns, times) if any(times.values()) else ["<p>Nobody speaks in this recording."]),
        f'<script id=sound type="text/plain">{base64.b64encode(sound).decode()}</script>',
        f"<script>{_SCRIPT}</script></html>",
    ]
    write_lines(path, lines)
