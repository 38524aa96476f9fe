"""Read tables of vectors, and train a back end on one."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats, Ints, numbered, seeded
from speakertools.backend.channel.measures import neutral_acoustics
from speakertools.backend.embeddings import Embeddings, quality_size
from speakertools.backend.plda import PldaBackend, train_plda
from speakertools.encoders.encoder import Encoder
from speakertools.errors import InputError, naming
from speakertools.io.spool import Spool
from speakertools.io.tables.objects import read_matrix
from speakertools.io.tables.readers import is_table, read_features
from speakertools.io.tables.table import Table, Tally
from speakertools.io.tables.text import Map
from speakertools.store.backend import TrainedBackend
from speakertools.training.backend import train_backend
from speakertools.transforms.lda import apply_transform
from speakertools.transforms.vector import unit

Prepare = Callable[[Floats], Floats]
Row = tuple[Floats, Floats | None]  # a vector and its quality


def _mean_vector(name: str) -> Floats:
    """Of a table, or a file such as Kaldi's mean.vec."""
    if not is_table(name):
        return read_matrix(name, "vector")
    total, count = np.zeros(()), 0
    for _, vector in read_features(name, kind="vector"):
        total, count = total + vector.astype(float), count + 1
    return total / count


def centring(name: str | None, matrix: Floats | None) -> Prepare:
    """Subtract a mean, and then apply a matrix. Either may be `None`."""
    mean = _mean_vector(name) if name else None

    def prepare(vector: Floats) -> Floats:
        if mean is not None and len(mean) != len(vector):
            raise InputError(f"its dimension is {len(vector)} but {name} has {len(mean)}; use one encoder for all")
        vector = vector if mean is None else (vector - mean).astype(np.float32)
        return vector if matrix is None else apply_transform(vector[None], matrix)[0]

    return prepare


def as_embeddings(rows: Sequence[Row], part_sizes: tuple[int, ...] | None) -> Embeddings:
    """Without `part_sizes`, vectors have one part."""
    vectors = unit(np.array([vector for vector, _ in rows], np.float32))
    sizes = part_sizes or (vectors.shape[1],)
    if rows[0][1] is not None:
        return Embeddings.of_quality(vectors, sizes, np.array([quality for _, quality in rows]))
    present = np.column_stack([part.any(axis=1) for part in np.split(vectors, np.cumsum(sizes)[:-1], axis=1)])
    return Embeddings(
        vectors, sizes, present.astype(float), np.zeros(present.shape), np.tile(neutral_acoustics(), (len(rows), 1))
    )


@dataclass(frozen=True)
class Vectors:
    """A table of vectors, with the optional table from sid-embed --write-quality."""

    rspecifier: str
    quality: str | None = None

    def _with_qualities(self, table: Table[Floats]) -> Table[Row]:
        """A command that pipes us the vectors completes the other table only as it ends, so they wait."""

        def rows() -> Iterator[tuple[str, tuple[Floats, Map[Floats]]]]:
            with Spool() as spool:
                for key, vector in table.quietly():
                    spool.add(key, vector)
                qualities = Map(self.quality or "", read_features(self.quality or "", kind="vector").quietly())
                yield from ((key, (vector, qualities)) for key, vector in spool.items())

        return Table(rows(), table.tally, table.size).map(lambda key, pair: (pair[0], pair[1][key]))

    def read(
        self,
        part_sizes: tuple[int, ...] | None,
        prepare: Prepare = np.asarray,
        only: Container[str] | None = None,
        allow_others: bool = False,
    ) -> Table[Row]:
        """Without `part_sizes`, or as others, vectors have one part of any size."""
        table = read_features(self.rspecifier, kind="vector")
        table = table if only is None else table.only(only)

        def checked(vector: Floats, quality: Floats | None) -> Row:
            if not (vector := prepare(vector)).any():
                raise InputError("it is all zeros, so it has no direction; remove it")
            is_other = not part_sizes or (allow_others and sum(part_sizes) != len(vector))
            sizes = (len(vector),) if is_other or not part_sizes else part_sizes
            if len(vector) != sum(sizes):
                raise InputError(
                    f"its dimension is {len(vector)} but the model has {sum(sizes)}; use one encoder for all"
                )
            if quality is not None:
                present = (
                    [True] if len(sizes) == 1 else [part.any() for part in np.split(vector, np.cumsum(sizes)[:-1])]
                )
                if len(quality) != quality_size(len(sizes)) or (quality[: len(sizes)] > 0).tolist() != present:
                    raise InputError(f"{self.quality} does not belong to it; write both with one sid-embed")
            return vector, quality

        if self.quality:
            return self._with_qualities(table).map(lambda _, row: checked(*row))
        return table.map(lambda _, vector: checked(vector, None))


def _labelled(table: Table[Row], utt2spk: Map[str]) -> tuple[list[str], list[Row], Ints]:
    """In the order of the keys, so that the table's own plays no part."""
    items = sorted(table.map(lambda key, row: (row, utt2spk[key])), key=lambda item: item[0])
    return [key for key, _ in items], [row for _, (row, _) in items], numbered(name for _, (_, name) in items)


def train_on_vectors(
    vectors: Vectors, utt2spk: Map[str], utt2session: Map[str] | None, encoder: Encoder, is_certain: bool, seed: int
) -> tuple[TrainedBackend, Tally]:
    """Unless `is_certain`, vectors of another size than the encoder's are taken to be from elsewhere."""
    keys, rows, speakers = _labelled(table := vectors.read(encoder.part_sizes, allow_others=not is_certain), utt2spk)
    is_own = len(rows[0][0]) == sum(encoder.part_sizes)
    embeddings = as_embeddings(rows, encoder.part_sizes if is_own else None)
    sessions = numbered((utt2spk[key], utt2session[key] if utt2session else "") for key in keys)
    with naming(vectors.rspecifier):
        backend = train_backend("trained", embeddings, speakers, sessions, seeded(seed, "back end"))
    return TrainedBackend(backend, embeddings.part_sizes, encoder.probe if is_own else None), table.tally


def train_plda_on_vectors(
    rspecifier: str, utt2spk: Map[str], lda_dim: int | None, normalises_length: bool, seed: int
) -> tuple[PldaBackend, Tally]:
    _, rows, speakers = _labelled(table := Vectors(rspecifier).read(None), utt2spk)
    vectors = np.array([vector for vector, _ in rows])
    del rows
    with naming(rspecifier):
        return train_plda(vectors, speakers, lda_dim, normalises_length, seeded(seed, "back end")), table.tally
