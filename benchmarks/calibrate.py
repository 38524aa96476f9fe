"""Fit CAM++'s back end, store/campplus.h5, on the background speakers of LibriSpeech and speechocean762."""

from dataclasses import replace
from pathlib import Path

import click

from speakertools.arrays import seeded
from speakertools.backend.cosine import CosineBackend
from speakertools.backend.doubt import Caution
from speakertools.backend.training import (
    BAND_TERMS,
    CURVE_TERMS,
    FAULT_TERMS,
    LENGTH_TERMS,
    PLAIN_TERMS,
    fit_calibration,
)
from speakertools.corpora import librispeech, speechocean
from speakertools.corpora.processing import require_speech_codecs
from speakertools.corpora.sounds import Sounds
from speakertools.encoders.pretrained import CAMPPLUS, open_campplus
from speakertools.store.backend import CAMPPLUS_BACKEND, TrainedBackend, write_backend
from speakertools.store.detector import read_detector
from speakertools.training.calibration_set import calibration_set
from speakertools.training.fault_set import fault_sets, fit_fault_models, with_nuisances
from speakertools.training.sessions import choose_held_out, sessions_of

_SPEAKERS_PER_CORPUS, _CONDITIONS, _EPISODES = 60, 270, 20_000
_TERMS = PLAIN_TERMS + LENGTH_TERMS + CURVE_TERMS + BAND_TERMS + FAULT_TERMS
_SEED, _THREADS = 0, 2
_FFMPEG, _SOX = "ffmpeg", "sox"
# These were checked on dev-other and on speechocean762's training adults. The last answers a failure on test speakers.
_MARGINS = {
    "offset": -1.8,  # a name takes more
    # With few enrolled, nothing shows what a stranger shares with them, such as an accent. So only with many is that
    # given back, to a cosine from 0.7 up, and a good match gains more: it may have thousands to stand out from.
    "company": -1.6,
    "score_by_company": 5.0,
    "others": -2.0,  # the fit takes only three quarters of what all speakers share out of the score
    "lone_inflation": -1.0,  # a fault that training lacked raises scores more than is estimated
}
_CAUTION = Caution(1.1, 2.8, 0.75)
_NUISANCE_TOLERANCE = 0.002  # with less, voices are damped too, and clean speech has more errors
_STRANGENESS_SCALE = 0.5  # of each side's vector. Most faults that are strange do this network no harm.


@click.command(help=__doc__)
@click.option("--corpora", envvar="CORPORA", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--sounds", type=click.Path(exists=True), required=True, help="With the folders noise, music and rooms.")
def main(corpora: Path, sounds: str) -> None:
    require_speech_codecs(_FFMPEG, _SOX)
    sources = [corpus.prepare(corpora).parts["background"] for corpus in (librispeech, speechocean)]
    sessions, encoder, detector = sessions_of(sources, 10_000, _SEED), open_campplus(), read_detector()
    others = Sounds.gather(f"{sounds}/noise", f"{sounds}/music", f"{sounds}/rooms", _SEED, len(sessions))
    chosen = choose_held_out(sessions, _SPEAKERS_PER_CORPUS)
    apart = [each for each in sessions if (each.source, each.speaker) in chosen]
    rest = [each for each in sessions if (each.source, each.speaker) not in chosen]
    others = replace(others, ffmpeg=_FFMPEG, sox=_SOX)
    (found,) = fault_sets(rest, detector, others, [encoder], _SEED, _THREADS)
    if found is None:
        raise click.UsageError(f"{corpora} has too few background speakers")
    damped = with_nuisances(CosineBackend(CAMPPLUS), found, _NUISANCE_TOLERANCE, _SEED)
    faults = fit_fault_models(damped, found, _SEED)
    faults = tuple(replace(model, whitener=_STRANGENESS_SCALE * model.whitener) for model in faults)
    rows, labels = calibration_set(apart, detector, others, _CONDITIONS, encoder, _SEED, _THREADS)
    rng = seeded(_SEED, "calibration")
    fitted = fit_calibration(damped, rows, labels, _TERMS, rng, None, _EPISODES, faults)
    backend = replace(damped, calibration=replace(fitted.adjusted(_MARGINS), cautions=(_CAUTION,)))
    write_backend(CAMPPLUS_BACKEND, TrainedBackend(backend, encoder.part_sizes, None))


if __name__ == "__main__":
    main()
