from speakertools.arrays import stacked
from speakertools.cli.command import arguments, command, log, option
from speakertools.evaluation.fratio import f_ratios
from speakertools.io.tables.readers import read_features
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import read_groups, write_lines


@command("sid-fratio", "sid-fratio --spk2utt=spk2utt scp:feats.scp -")
@option("--spk2utt", None, "The speakers. Without it, each entry is one speaker.", metavar="FILE")
@arguments("<feats-R>", "<ratios>")
def main(feats_r: str, ratios: str, spk2utt: str | None) -> Tally:
    """Write each dimension's F-ratio: the variance of speaker means over the mean within-speaker variance."""
    speakers = read_features(feats_r).grouped(read_groups(spk2utt) if spk2utt else None)
    values = f_ratios(frames for _, frames in speakers.map(lambda _, parts: stacked(parts.values())))
    write_lines(ratios, (f"{dimension} {value:.6g}" for dimension, value in enumerate(values, 1)))
    log.info("mean F-ratio %.4g", values.mean())
    return speakers.tally
