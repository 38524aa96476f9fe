from speakertools.arrays import Floats
from speakertools.cli import options
from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.features.cutting import select_columns
from speakertools.io.tables.readers import open_lookup, read_features
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import read_groups, write_map
from speakertools.io.tables.writers import open_writer
from speakertools.pipelines.cutting import Cutter
from speakertools.vad.energy import speech_mask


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
@option("--mean", False, "Write each excerpt's mean frame, as a vector for sid-vector-score.")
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
    mean: bool,
    write_utt2spk: str | None,
    frame_shift: float,
) -> Tally:
    """Drop silence, join, trim and window features, in that order. Seconds count the frames that are left."""
    if not window:
        refuse_without("--window", "shift")

    def keep_speech(key: str, frames: Floats) -> Floats:
        return select_columns(frames[speech_mask(decisions(key), len(frames))] if decisions else frames, columns)

    cutter = Cutter(first, window, shift, min_seconds, frame_shift)
    origins = {}
    with open_lookup(vad, "vector") as decisions, open_writer(feats_w) as write:
        table = (
            read_features(feats_r)
            .map(keep_speech)
            .grouped(read_groups(spk2utt) if spk2utt else None)
            .map(cutter.features)
        )
        for key, excerpts in table:
            for name, frames in excerpts:
                write(name, frames.mean(axis=0) if mean else frames)
                origins[name] = key
    if write_utt2spk:
        write_map(write_utt2spk, origins)
    return table.tally
