from speakertools.cli import options
from speakertools.cli.command import arguments, command, log, option, refuse_without
from speakertools.identify.parts import choose_encoder
from speakertools.io.hdf5 import require_place_for
from speakertools.io.tables.objects import write_matrix
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import read_map
from speakertools.pipelines.vectors import Vectors, train_on_vectors, train_plda_on_vectors
from speakertools.store.backend import KIND, write_backend
from speakertools.store.plda import write_kaldi_plda, write_plda_backend


@command(
    "sid-backend-train",
    "sid-embed --write-quality=ark:their_quality.ark scp:strangers/wav.scp ark:theirs.ark\n"
    "sid-backend-train --quality=ark:their_quality.ark ark:theirs.ark strangers/utt2spk backend.h5\n"
    "sid-enroll --backend=backend.h5 people calibrated.h5\n"
    "sid-backend-train --type=plda --lda-dim=10 ark:theirs.ark strangers/utt2spk plda.h5",
)
@option("--type", "cosine", "How vectors are compared.", ("cosine", "plda"))
@option("--lda-dim", None, "For plda: dimensions after LDA, or 0 for no LDA.  [default: 200, or all if fewer]", int)
@option("--length-norm", True, "For plda: then scale each vector to one length.")
@option("--write-plda", None, "For plda: also write Kaldi's plda file.", metavar="FILE")
@option(
    "--write-transform", None, "For plda: also write centring and LDA as one matrix, for transform-vec.", metavar="FILE"
)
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
    lda_dim: int | None,
    length_norm: bool,
    write_plda: str | None,
    write_transform: str | None,
    quality: str | None,
    utt2session: str | None,
    encoder: str | None,
    background: str | None,
    seed: int,
) -> Tally:
    """Train a back end on other speakers, recorded as yours are.

    cosine is a mean, a cohort and a calibration. It needs ten speakers with two recordings each, and is better with a
    hundred. Give the --encoder that sid-embed had. Vectors of another size are taken to be from elsewhere, and their
    back end serves sid-vector-score only.

    plda is LDA, length normalisation and PLDA, for sid-vector-score. It needs more speakers than dimensions.
    """
    if type == "plda":
        refuse_without("--type=cosine", "quality", "utt2session", "encoder", "background")
        backend, tally = train_plda_on_vectors(vectors_r, read_map(utt2spk), lda_dim, length_norm, seed)
        write_plda_backend(backend_h5, backend)
        if write_plda:
            write_kaldi_plda(write_plda, backend.plda)
        if write_transform and backend.projection is not None:
            write_matrix(write_transform, backend.projection.astype("float32"))
        psi = backend.plda.psi
        log.info("PLDA in %d dimensions; between-speaker variance from %.3g to %.3g", len(psi), psi[0], psi[-1])
        return tally
    refuse_without("--type=plda", "lda_dim", "length_norm", "write_plda", "write_transform")
    require_place_for(backend_h5, KIND)
    model = choose_encoder(encoder, background)[0]
    labels = read_map(utt2spk), read_map(utt2session) if utt2session else None
    trained, tally = train_on_vectors(Vectors(vectors_r, quality), *labels, model, bool(encoder or background), seed)
    write_backend(backend_h5, trained)
    log.info("a %s back end for %s", type, "vectors from elsewhere" if trained.encoder_probe is None else model.name)
    return tally
