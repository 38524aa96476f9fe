"""sid-cut"""

import numpy as np

from speakertools.arrays import Floats
from speakertools.cli import options
from speakertools.cli.command import arguments, command, log, option, refuse_without
from speakertools.errors import InputError, LeftOut
from speakertools.features.cutting import select_columns, windows
from speakertools.features.speech import no_speech, speech_mask
from speakertools.io.tables.readers import open_lookup, read_features
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import read_groups, write_map
from speakertools.io.tables.writers import open_writer


@command(
    "sid-cut",
    "sid-cut --vad=ark:vad.ark --spk2utt=spk2utt --window=2 --shift=1 \\\n"
    "  --write-utt2spk=window2spk scp:feats.scp ark:windows.ark",
)
@options.columns
@options.vad
@option("--spk2utt", None, "Join each speaker's utterances, in the order listed.", metavar="FILE")
@option("--first", None, "Keep at most this many seconds of each.", float, low=0.001)
@option("--min-seconds", 0.0, "Skip entries that are shorter than this.", low=0)
@option("--window", None, "Cut whole windows of this many seconds, named KEY-FIRSTFRAME.", float, low=0.001)
@option("--shift", None, "Seconds between windows.  [default: the window's length]", float, low=0.001)
@option("--write-utt2spk", None, "Write the key that each output came from.", metavar="FILE")
@options.frame_shift
@arguments("<feats-R>", "<feats-W>")
def main(
    feats_r: str,
    feats_w: str,
    columns: list[range] | None,
    vad: str | None,
    spk2utt: str | None,
    first: float | None,
    min_seconds: float,
    window: float | None,
    shift: float | None,
    write_utt2spk: str | None,
    frame_shift: float,
) -> Tally:
    """Drop silence, join, trim and window features, in that order. Seconds count the frames that are left."""
    if not window:
        refuse_without("--window", "shift")

    def keep_speech(key: str, frames: Floats) -> Floats:
        return select_columns(frames[speech_mask(decisions(key), len(frames))] if decisions else frames, columns)

    def cut(key: str, parts: dict[str, Floats]) -> list[tuple[str, Floats]]:
        frames = np.vstack(list(parts.values()))
        seconds = len(frames) * frame_shift / 1000
        if seconds < min_seconds:
            raise LeftOut(f"it lasts {seconds:g} s, less than --min-seconds")
        if not len(frames):
            raise no_speech()
        if first:
            if len(frames) < options.frames_in(first, frame_shift):
                log.warning("%s has only %g s of the %g s asked for", key, seconds, first)
            frames = frames[: options.frames_in(first, frame_shift)]
        if not window:
            return [(key, frames)]
        length, step = (options.frames_in(span, frame_shift) for span in (window, shift or window))
        if len(frames) < length:
            raise InputError(f"its {len(frames)} frames are less than a window of {length}; skip it with --min-seconds")
        return list(windows(key, frames, length, step))

    origins = {}
    with open_lookup(vad, "vector") as decisions, open_writer(feats_w) as write:
        table = read_features(feats_r).map(keep_speech).grouped(read_groups(spk2utt) if spk2utt else None).map(cut)
        for key, pieces in table:
            for name, frames in pieces:
                write(name, frames)
                origins[name] = key
    if write_utt2spk:
        write_map(write_utt2spk, origins)
    return table.tally
