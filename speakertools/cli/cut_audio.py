from pathlib import Path

from speakertools.cli.command import arguments, command, option
from speakertools.io.data.datadir import DataDir, clips_in
from speakertools.io.data.entries import write_numbered_wav
from speakertools.io.data.kaldi_form import write_data_dir
from speakertools.io.data.sources import read_data_dir
from speakertools.io.tables.readers import open_lookup
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import Map
from speakertools.pipelines.cutting import AUDIO_RATE, Cutter, audio_frames


@command("sid-cut-audio", "sid-cut-audio --vad=ark:vad.ark --first=6 --window=3 data excerpts")
@option("--vad", None, "Speech decisions, one for each 10 ms.", metavar="R", required=True)
@option("--first", None, "Keep at most this many seconds of each speaker's speech.", float, low=0.01)
@option("--window", None, "Cut whole windows of this many seconds of speech.", float, low=0.01)
@option("--shift", None, "Seconds of speech between windows.  [default: the window's length]", float, low=0.01)
@arguments("<data-dir>", "<new-data-dir>")
def main(
    data_dir: str, new_data_dir: str, vad: str, first: float | None, window: float | None, shift: float | None
) -> Tally:
    """Write the audio behind the excerpts that 'sid-cut --vad --spk2utt' makes, with their keys and their pauses."""
    data, target = read_data_dir(Path(data_dir)), Path(new_data_dir)
    excerpts = DataDir({}, {})
    with open_lookup(vad, "vector") as decisions:
        assert decisions is not None
        frames = clips_in(data, Tally(data_dir)).map(lambda key, clip: audio_frames(clip, decisions(key)))
        table = frames.grouped(Map(data_dir, data.spk2utt.items())).map(Cutter(first, window, shift).audio)
        for speaker, found in table:
            for key, samples in found:
                excerpts.wav[key] = write_numbered_wav(target, key, len(excerpts.wav) + 1, samples, AUDIO_RATE)
                excerpts.utt2spk[key] = speaker
    write_data_dir(target, excerpts)
    return table.tally
