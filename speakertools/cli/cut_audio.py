"""sid-cut-audio"""

from pathlib import Path

import numpy as np

from speakertools.arrays import Array, Floats
from speakertools.cli import options
from speakertools.cli.command import arguments, command, option
from speakertools.features.cutting import windows
from speakertools.features.speech import no_speech, speech_mask
from speakertools.io.data.datadir import DataDir, clips_in
from speakertools.io.data.entries import write_numbered_wav
from speakertools.io.data.kaldi_form import write_data_dir
from speakertools.io.data.recordings import Clip
from speakertools.io.data.sources import read_data_dir
from speakertools.io.tables.readers import open_lookup
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import Map

_RATE, _SHIFT = 16000, 160
_FRAME = np.dtype([("samples", np.float32, _SHIFT), ("is_speech", bool)])


@command("sid-cut-audio", "sid-cut-audio --vad=ark:vad.ark --first=6 --window=3 data pieces")
@option("--vad", None, "Speech decisions, one for each 10 ms.", metavar="R", required=True)
@option("--first", None, "Keep at most this many seconds of each speaker's speech.", float, low=0.01)
@option("--window", None, "Cut whole windows of this many seconds of speech.", float, low=0.01)
@option("--shift", None, "Seconds of speech between windows.  [default: the window's length]", float, low=0.01)
@arguments("<data-dir>", "<new-data-dir>")
def main(
    data_dir: str, new_data_dir: str, vad: str, first: float | None, window: float | None, shift: float | None
) -> Tally:
    """Write the audio behind the pieces that 'sid-cut --vad --spk2utt' makes, with their keys and their pauses."""
    data, target = read_data_dir(Path(data_dir)), Path(new_data_dir)

    def as_frames(key: str, clip: Clip) -> Array:
        assert decisions is not None
        samples, marks = clip.samples(_RATE), decisions(key)
        # Whole frames end up to three shifts before the audio does.
        count = len(marks) if -1 <= len(samples) // _SHIFT - len(marks) <= 3 else len(samples) // _SHIFT
        frames = np.empty(count, _FRAME)
        frames["samples"], frames["is_speech"] = np.resize(samples, (count, _SHIFT)), speech_mask(marks, count)
        return frames

    def cut(speaker: str, parts: dict[str, Array]) -> list[tuple[str, Floats]]:
        frames = np.concatenate(list(parts.values()))
        if not len(times := np.flatnonzero(frames["is_speech"])[: options.frames_in(first, 10) if first else None]):
            raise no_speech()
        lengths = (options.frames_in(seconds, 10) for seconds in (window or 0, shift or window or 0))
        spans = windows(speaker, times, *lengths) if window else [(speaker, times)]
        return [(key, frames["samples"][span[0] : span[-1] + 1].ravel()) for key, span in spans]

    pieces = DataDir({}, {})
    with open_lookup(vad, "vector") as decisions:
        table = clips_in(data, Tally(data_dir)).map(as_frames).grouped(Map(data_dir, data.spk2utt.items())).map(cut)
        for speaker, found in table:
            for key, samples in found:
                pieces.wav[key] = write_numbered_wav(target, key, len(pieces.wav) + 1, samples, _RATE)
                pieces.utt2spk[key] = speaker
    write_data_dir(target, pieces)
    return table.tally
