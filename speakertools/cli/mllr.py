"""sid-mllr"""

import numpy as np

from speakertools.arrays import Array, Floats, Ints
from speakertools.cli import options
from speakertools.cli.aligning import aligned_features
from speakertools.cli.command import arguments, command, log, option
from speakertools.features.speech import no_speech, speech_mask
from speakertools.io.readers import open_lookup
from speakertools.io.table import Tally
from speakertools.io.text import read_groups
from speakertools.io.writers import open_writer
from speakertools.models.hmm import gaussians_of
from speakertools.store.models import read_model
from speakertools.transforms.mllr import MllrEstimator, aligned_stats


@command("sid-mllr", "sid-mllr --spk2utt=spk2utt --ali=ark:ali.ark si.h5 scp:feats.scp ark:transforms.ark")
@option("--spk2utt", None, "One transform per speaker, in place of one per utterance.", metavar="FILE")
@options.ali
@options.vad
@option("--prior-count", 0.0, "Weight, in frames, of a prior toward the identity.", low=0)
@options.threads
@arguments("<model>", "<feats-R>", "<transforms-W>")
def main(
    model: str,
    feats_r: str,
    transforms_w: str,
    spk2utt: str | None,
    ali: str | None,
    vad: str | None,
    prior_count: float,
    num_threads: int,
) -> Tally:
    """Estimate single-class MLLR transforms of the model's means, each D x (D + 1) with the offset last."""
    acoustic = read_model(model)
    gmm = gaussians_of(acoustic)
    estimator = MllrEstimator(gmm, prior_count)
    record = np.dtype([("frame", np.float32, gmm.dim), ("gaussian", np.int32)])

    def as_records(key: str, aligned: tuple[Floats, Ints]) -> Array:
        records = np.empty(len(aligned[0]), record)
        records["frame"], records["gaussian"] = aligned
        return records[speech_mask(decisions(key), len(records))] if decisions else records

    def estimate(_: str, parts: dict[str, Array]) -> tuple[Floats, float, int]:
        records = np.concatenate(list(parts.values()))
        if not len(records):
            raise no_speech()
        return *estimator.estimate(aligned_stats(gmm, records["frame"], records["gaussian"])), len(records)

    total_gain, total_frames = 0.0, 0
    with (
        aligned_features(acoustic, feats_r, ali, num_threads) as aligned,
        open_lookup(vad, "vector") as decisions,
        open_writer(transforms_w) as write,
    ):
        speakers = aligned.map(as_records).grouped(read_groups(spk2utt) if spk2utt else None)
        for key, (transform, gain, count) in speakers.map(estimate, num_threads):
            write(key, transform.astype(np.float32))
            total_gain, total_frames = total_gain + gain * count, total_frames + count
    log.info("log-likelihood gain %.4f per frame over %d frames", total_gain / total_frames, total_frames)
    return aligned.tally
