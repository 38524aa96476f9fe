"""Score tables of vectors, and train a back end on one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats, numbered, seeded
from speakertools.backend.cosine import CosineBackend
from speakertools.backend.training import train_backend
from speakertools.encoders.embeddings import Embeddings, quality_size
from speakertools.encoders.encoder import Encoder
from speakertools.errors import InputError, naming
from speakertools.features.acoustics import neutral_acoustics
from speakertools.io.data.scores import write_scores
from speakertools.io.spool import Spool
from speakertools.io.tables.readers import read_features
from speakertools.io.tables.table import Table, Tally
from speakertools.io.tables.text import Map
from speakertools.pipelines.trials import TrialPlan
from speakertools.store.backend import TrainedBackend
from speakertools.transforms.lda import apply_transform
from speakertools.transforms.vector import unit

Prepare = Callable[[Floats], Floats]


def centring(rspecifier: str | None, matrix: Floats | None) -> Prepare:
    """Subtract the mean of a table's vectors, and then apply a matrix. Either may be `None`."""
    vectors = [vector for _, vector in read_features(rspecifier, kind="vector")] if rspecifier else []
    mean = np.mean(vectors, axis=0, dtype=float) if vectors else None

    def prepare(vector: Floats) -> Floats:
        if mean is not None and len(mean) != len(vector):
            raise InputError(
                f"its dimension is {len(vector)} but {rspecifier} has {len(mean)}; use one encoder for all"
            )
        vector = vector if mean is None else vector - mean
        return vector if matrix is None else apply_transform(vector[None], matrix)[0]

    return prepare


@dataclass(frozen=True)
class Vectors:
    """A table of vectors, with the optional table from sid-embed --write-quality."""

    rspecifier: str
    quality: str | None = None

    @contextmanager
    def read(
        self, part_sizes: tuple[int, ...] | None, prepare: Prepare = np.asarray, allow_others: bool = False
    ) -> Iterator[Table[Floats]]:
        """Rows of a unit vector and then its quality. Without `part_sizes`, or as others, vectors have one part."""
        table = read_features(self.rspecifier, kind="vector")
        with Spool() as spool:
            qualities = None
            if self.quality:  # a command that pipes us the vectors completes that file only as it ends
                for key, vector in table.quietly():
                    spool.add(key, vector)
                table = Table(spool.items(), table.tally, len(spool))
                qualities = Map(self.quality, read_features(self.quality, kind="vector").quietly())

            def row(key: str, vector: Floats) -> Floats:
                if not (vector := prepare(vector)).any():
                    raise InputError("it is all zeros, so it has no direction; remove it")
                sizes = (
                    part_sizes
                    if part_sizes and not (allow_others and sum(part_sizes) != len(vector))
                    else (len(vector),)
                )
                if len(vector) != sum(sizes):
                    raise InputError(
                        f"its dimension is {len(vector)} but the model has {sum(sizes)}; use one encoder for all"
                    )
                present = [float(part.any()) for part in np.split(vector, np.cumsum(sizes)[:-1])]
                unmeasured = [*present, *[0] * len(sizes), *neutral_acoustics()]
                quality = np.array(unmeasured) if qualities is None else qualities[key]
                if len(quality) != quality_size(len(sizes)) or np.sign(quality[: len(sizes)]).tolist() != present:
                    raise InputError(f"{self.quality} does not belong to it; write both with one sid-embed")
                return np.concatenate([unit(vector.astype(float)), quality])

            yield table.map(row)


def _embeddings(rows: Sequence[Floats], part_sizes: tuple[int, ...] | None) -> Embeddings:
    sizes, stacked = part_sizes or (len(rows[0]) - quality_size(1),), np.array(rows)
    return Embeddings.of_quality(stacked[:, : sum(sizes)].astype(np.float32), sizes, stacked[:, sum(sizes) :])


def score_vectors(
    enrolled: Vectors,
    tests: Vectors,
    scores: str,
    groups: Map[list[str]] | None,
    trials: str | None,
    trained: TrainedBackend | None,
    prepare: Prepare,
) -> Tally:
    """Write each test's scores: plain cosines without a `trained` back end."""
    backend, sizes = (trained.backend, trained.part_sizes) if trained else (CosineBackend(), None)
    if backend.calibration and backend.calibration.needs_quality and not (enrolled.quality and tests.quality):
        raise InputError(
            "this back end weighs each side's length; give --enroll-quality and --test-quality from sid-embed"
        )
    with enrolled.read(sizes, prepare) as table:
        speakers = {name: _embeddings(list(rows.values()), sizes).mean() for name, rows in table.grouped(groups)}
    models = Embeddings.joined(list(speakers.values()))
    scorer, plan = (
        backend.enrol(models, backend.cohort_statistics(models)),
        TrialPlan(trials, list(speakers), enrolled.rspecifier),
    )

    def score(key: str, row: Floats) -> tuple[Sequence[str], Floats]:
        names, test = plan.models_for(key), _embeddings([row], models.part_sizes)
        if trials and not trained:  # a long list has many models, and few for each test
            return names, models.vectors[plan.indices(names)] @ test.vectors[0]
        return names, scorer.scores(test)[0, plan.indices(names) if trials else slice(None)]

    with tests.read(models.part_sizes, prepare) as table:
        write_scores(scores, plan.complete(plan.wanted(table).map(score)))
    return table.tally


def train_on_vectors(
    vectors: Vectors, utt2spk: Map[str], utt2session: Map[str] | None, encoder: Encoder, is_certain: bool, seed: int
) -> tuple[TrainedBackend, Tally]:
    """Unless `is_certain`, vectors of another size than the encoder's are taken to be from elsewhere."""
    with vectors.read(encoder.part_sizes, allow_others=not is_certain) as table:
        labelled = table.map(
            lambda key, row: (row.astype(np.float32), utt2spk[key], utt2session[key] if utt2session else "")
        )
        rows, speakers, sessions = zip(*(item for _, item in sorted(labelled, key=lambda item: item[0])), strict=True)
    is_own = len(rows[0]) == sum(encoder.part_sizes) + quality_size(len(encoder.part_sizes))
    embeddings, probe = (
        (_embeddings(rows, encoder.part_sizes), encoder.probe) if is_own else (_embeddings(rows, None), None)
    )
    with naming(vectors.rspecifier):
        backend = train_backend(
            "trained",
            embeddings,
            numbered(speakers),
            numbered(zip(speakers, sessions, strict=True)),
            seeded(seed, "back end"),
        )
    return TrainedBackend(backend, embeddings.part_sizes, probe), table.tally
