from speakertools.cli.command import arguments, command, option
from speakertools.evaluation.fusion import POOLINGS
from speakertools.io.data.scores import read_scores, write_pairs
from speakertools.io.tables.text import read_map
from speakertools.pipelines.scores import pooled


@command(
    "sid-pool",
    "sid-gmm-train --per-key --num-gauss=2 scp:feats.scp ark:- |\n"
    "  sid-score ark:- scp:feats.scp - | sid-pool utt2spk - speaker_scores.txt",
)
@option("--method", "max", "How the scores of a speaker's models are joined.", POOLINGS)
@arguments("<model2spk>", "<scores>", "<new-scores>")
def main(model2spk: str, scores: str, new_scores: str, method: str) -> None:
    """Join the scores of each speaker's several models into one."""
    write_pairs(new_scores, pooled(read_scores(scores), read_map(model2spk), method))
