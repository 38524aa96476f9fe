"""sid-backend-train"""

from speakertools.cli import options
from speakertools.cli.command import arguments, command, log, option
from speakertools.identify.parts import choose_encoder
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import read_map
from speakertools.pipelines.vectors import Vectors, train_on_vectors
from speakertools.store.backend import write_backend


@command(
    "sid-backend-train",
    "sid-embed --write-quality=ark:their_quality.ark scp:strangers/wav.scp ark:theirs.ark\n"
    "sid-backend-train --quality=ark:their_quality.ark ark:theirs.ark strangers/utt2spk backend.h5\n"
    "sid-enroll --backend=backend.h5 people calibrated.h5",
)
@option("--type", "cosine", "How vectors are compared.", ("cosine",))
@option("--quality", None, "The table from sid-embed --write-quality. Without it, lengths play no part.", metavar="R")
@option("--utt2session", None, "Recording sessions. Trials across them then weigh more.", metavar="FILE")
@options.encoder
@options.background
@options.seed
@arguments("<vectors-R>", "<utt2spk>", "<backend.h5>")
def main(
    vectors_r: str,
    utt2spk: str,
    backend_h5: str,
    type: str,
    quality: str | None,
    utt2session: str | None,
    encoder: str | None,
    background: str | None,
    seed: int,
) -> Tally:
    """Fit a mean, a cohort and a calibration on other speakers, recorded as yours are.

    It needs ten speakers with two recordings each, and is better with a hundred. Give the --encoder that sid-embed
    had. Vectors of another size are taken to be from elsewhere, and their back end serves sid-vector-score only.
    """
    model = choose_encoder(encoder, background)[0]
    labels = read_map(utt2spk), read_map(utt2session) if utt2session else None
    trained, tally = train_on_vectors(Vectors(vectors_r, quality), *labels, model, bool(encoder or background), seed)
    write_backend(backend_h5, trained)
    log.info("a %s back end for %s", type, "vectors from elsewhere" if trained.encoder_probe is None else model.name)
    return tally
