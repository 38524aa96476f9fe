"""What background models and speaker databases of format version 1 hold, in today's terms."""

import numpy as np

from speakertools.arrays import Floats
from speakertools.backend.calibration import TERMS, Calibration
from speakertools.backend.cosine import CosineBackend, neutral_statistics
from speakertools.backend.embeddings import Embeddings
from speakertools.errors import InputError
from speakertools.features.bandwidth import FULL_BAND_HZ, TELEPHONE_BAND_HZ
from speakertools.io.hdf5 import Hdf5Reader

BACKEND_NAME = "builtin of format version 1"
# That version left these to the code.
SETTINGS = {
    "analysis_low_freq": 0,
    "analysis_context_frames": 9,
    "analysis_loudness_range": 9.0,
    "analysis_quiet_range": 14.0,
    "analysis_above_quiet": 0.15,
    "floor_range": 0.0,
    "relevance": 2.0,
    "stats_scale": 0.3,
    "pooling_offset": 0.01,
}
_BANDS = ("wideband", "telephone")
_SECONDS_RANGE = (1.0, 20.0)
_USUAL_SHORTNESS = 0.8  # of 10 s against 5 s
_RATIO_RANGE = (-4.2, 7.7)  # what its 68 calibration speakers can support
_FRAMES_PER_SECOND = 100


def read_backend(file: Hdf5Reader, part_sizes: tuple[int, ...]) -> CosineBackend:
    """It compared in the widest band alone, and raised the bar by what the other speakers scored above 1."""
    weights, cohorts = np.zeros((len(_BANDS), len(TERMS))), []
    for part, (band, size) in enumerate(zip(_BANDS, part_sizes, strict=True)):
        score, shortness, product, offset = file.group(band).floats("calibration", 4)
        named = {"score": score, "shortness": shortness, "score_by_shortness": product, "offset": offset}
        named["test_in_set_excess"] = -(score + product * _USUAL_SHORTNESS)
        weights[part] = [named.get(term, 0) for term in TERMS]
        cohorts.append(file.group(band).floats("cohort", None, size).astype(np.float32))
    calibration = Calibration(weights, _SECONDS_RANGE, (0, 0), _RATIO_RANGE)
    return CosineBackend(BACKEND_NAME, None, tuple(cohorts), min(map(len, cohorts)) // 2, calibration)


def read_speakers(file: Hdf5Reader, names: list[str], part_sizes: tuple[int, ...]) -> tuple[Embeddings, Floats]:
    """One row for each name, since it kept no single recording's embedding, and their cohort statistics."""
    rows = {name: row for row, name in enumerate(names)}
    embeddings, statistics = Embeddings.zeros(len(names), part_sizes), neutral_statistics(len(names), len(_BANDS))
    vectors, seconds = embeddings.vectors, embeddings.seconds
    for part, (band, place) in enumerate(zip(_BANDS, embeddings.slices, strict=True)):
        group = file.group(band)
        if not set(listed := group.strings("speakers")) <= rows.keys():
            raise InputError("it has a speaker without a recording; write the file again")
        own = [rows[name] for name in listed]
        vectors[own, place] = group.floats("directions", len(own), part_sizes[part])
        seconds[own, part] = group.floats("frames", len(own)) / _FRAMES_PER_SECOND
        statistics[own, part] = group.floats("cohort", len(own), 2)
    embeddings.bandwidth[:] = np.where(seconds[:, 0] > 0, FULL_BAND_HZ, TELEPHONE_BAND_HZ)
    return embeddings, statistics
