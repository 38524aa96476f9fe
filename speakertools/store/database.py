"""The speaker database. It holds its own detector, back end and built-in encoder, so its answers outlast an upgrade."""

from collections import Counter
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from speakertools.arrays import Floats
from speakertools.backend.cosine import CosineBackend
from speakertools.encoders.builtin.encoder import BuiltinEncoder
from speakertools.encoders.embeddings import Embeddings
from speakertools.encoders.onnx import NetworkInput
from speakertools.errors import InputError
from speakertools.features.acoustics import ACOUSTICS_SIZE
from speakertools.features.bandwidth import MIN_WIDEBAND_HZ
from speakertools.features.detection import NetworkDetector
from speakertools.features.mfcc import WINDOW_TYPES
from speakertools.io.hdf5 import Contents, Hdf5Reader, in_group, open_hdf5, write_hdf5
from speakertools.store import version_1
from speakertools.store.backend import backend_contents, read_backend_group
from speakertools.store.background import encoder_contents, read_encoder_group
from speakertools.store.detector import detector_contents, read_detector, read_detector_group

_KIND = "speaker database"
POOLED = ""  # in place of a digest: the row stands for all that a speaker had in format version 1


@dataclass(frozen=True)
class NetworkRecord:
    """How a database knows a network, which it does not hold."""

    name: str
    path: str  # where it was; empty for one that sid-model keeps
    probe: Floats
    settings: NetworkInput

    @property
    def part_sizes(self) -> tuple[int, ...]:
        return (len(self.probe),)


@dataclass(frozen=True)
class Database:
    detector: NetworkDetector
    encoder: BuiltinEncoder | NetworkRecord
    backend: CosineBackend
    # One of each for every recording.
    embeddings: Embeddings
    speakers: list[str]
    digests: list[str]  # of the samples
    earlier: dict[str, str]  # the speaker of each digest within a pooled row
    cohort_statistics: Floats  # of each of `names`

    @cached_property
    def names(self) -> list[str]:
        return sorted(set(self.speakers))

    @cached_property
    def owners(self) -> dict[str, str]:
        """The speaker of every recording, by its digest."""
        return self.earlier | {digest: name for digest, name in zip(self.digests, self.speakers, strict=True) if digest}

    def speaker_embeddings(self, names: list[str]) -> Embeddings:
        places = {name: place for place, name in enumerate(names)}
        groups = np.array([places.get(name, -1) for name in self.speakers], int)
        if (groups >= 0).all():
            return self.embeddings.means(groups)
        return self.embeddings[np.flatnonzero(groups >= 0)].means(groups[groups >= 0])

    def summary(self) -> list[tuple[str, int, float, float]]:
        """Each name, its recordings, and its seconds of speech: wider than a telephone's, and all."""
        counts, places = Counter(self.owners.values()), np.searchsorted(self.names, self.speakers)
        seconds = self.embeddings.seconds
        wide, whole = (
            np.bincount(places, each)
            for each in (seconds[:, 0] * (self.embeddings.bandwidth >= MIN_WIDEBAND_HZ), seconds[:, -1])
        )
        return [(name, counts[name], float(wide[place]), float(whole[place])) for place, name in enumerate(self.names)]

    def _rows(self, rows: list[int]) -> "Database":
        speakers, digests = ([column[row] for row in rows] for column in (self.speakers, self.digests))
        return replace(self, embeddings=self.embeddings[rows], speakers=speakers, digests=digests)

    def _with_statistics(self, old: "Database", changed: Collection[str]) -> "Database":
        known = dict(zip(old.names, old.cohort_statistics, strict=True))
        if names := sorted(changed):
            known |= zip(names, self.backend.cohort_statistics(self.speaker_embeddings(names)), strict=True)
        return replace(
            self,
            cohort_statistics=np.array([known[name] for name in self.names]).reshape(
                -1, len(self.encoder.part_sizes), 2
            ),
        )

    def with_more(self, embeddings: Embeddings, speakers: list[str], digests: list[str]) -> "Database":
        joined = Embeddings.joined([self.embeddings, embeddings.compact()])
        more = replace(self, embeddings=joined, speakers=self.speakers + speakers, digests=self.digests + digests)
        # By speaker, so that a database of one recording each needs no copy to be scored.
        return more._rows(sorted(range(len(joined)), key=more.speakers.__getitem__))._with_statistics(
            self, set(speakers)
        )

    def without(self, names: Collection[str]) -> "Database":
        fewer = self._rows([row for row, name in enumerate(self.speakers) if name not in names])
        earlier = {digest: name for digest, name in self.earlier.items() if name not in names}
        return replace(fewer, earlier=earlier)._with_statistics(self, [])

    def with_backend(self, backend: CosineBackend) -> "Database":
        return replace(self, backend=backend)._with_statistics(self, self.names)


def empty_database(
    detector: NetworkDetector, encoder: BuiltinEncoder | NetworkRecord, backend: CosineBackend
) -> Database:
    nobody = Embeddings.zeros(0, encoder.part_sizes)
    return Database(detector, encoder, backend, nobody, [], [], {}, np.zeros((0, len(encoder.part_sizes), 2)))


def _read_network(file: Hdf5Reader) -> NetworkRecord:
    name, path, window_type = (file.strings(field, 1)[0] for field in ("name", "path", "window_type"))
    settings = NetworkInput(
        int(file.number("sample_rate")),
        int(file.number("mel_bins")),
        window_type,
        file.number("sample_scale"),
        bool(file.number("remove_mean")),
        file.number("level"),
        int(file.number("chunk_frames")),
        int(file.number("pause_frames")),
        file.number("pause_depth"),
    )
    if window_type not in WINDOW_TYPES or settings.sample_rate not in (8000, 16000):
        raise InputError("its network's settings are not possible; write the file again")
    return NetworkRecord(name, path, file.floats("probe", None), settings)


def _digests(file: Hdf5Reader, prefix: str) -> dict[str, str]:
    digests = file.strings(f"{prefix}_digests")
    return dict(zip(digests, file.strings(f"{prefix}_speakers", len(digests)), strict=True))


def _read_version_1(file: Hdf5Reader) -> Database:
    encoder, earlier = read_encoder_group(file.group("background")), _digests(file, "recording")
    backend, names = version_1.read_backend(file.group("background"), encoder.part_sizes), sorted(set(earlier.values()))
    embeddings, statistics = version_1.read_speakers(file, names, encoder.part_sizes)
    return Database(read_detector(), encoder, backend, embeddings, names, [POOLED] * len(names), earlier, statistics)


def read_database(path: Path | str) -> Database:
    with open_hdf5(path, _KIND) as file:
        if file.version == 1:
            return _read_version_1(file)
        encoder = (
            _read_network(file.group("network")) if "network" in file else read_encoder_group(file.group("builtin"))
        )
        rows, sizes = file.group("recordings"), encoder.part_sizes
        count = len(speakers := rows.strings("speakers"))
        seconds, novelty = (rows.floats(name, count, len(sizes)) for name in ("seconds", "novelty"))
        vectors = rows.floats("embeddings", count, sum(sizes))
        return Database(
            read_detector_group(file.group("detector")),
            encoder,
            read_backend_group(file.group("backend"), sizes),
            Embeddings(vectors, sizes, seconds, novelty, rows.floats("acoustics", count, ACOUSTICS_SIZE)),
            speakers,
            rows.strings("digests", count),
            _digests(file, "earlier"),
            file.floats("cohort_statistics", len(set(speakers)), len(sizes), 2),
        )


def _encoder_group(encoder: BuiltinEncoder | NetworkRecord) -> Contents:
    if isinstance(encoder, BuiltinEncoder):
        return in_group("builtin", encoder_contents(encoder))
    return in_group(
        "network", {"name": encoder.name, "path": encoder.path, "probe": encoder.probe, **asdict(encoder.settings)}
    )


def write_database(path: Path | str, database: Database) -> None:
    embeddings = database.embeddings
    recordings: Contents = {
        "speakers": database.speakers,
        "digests": database.digests,
        "embeddings": embeddings.vectors,
        "seconds": embeddings.seconds,
        "novelty": embeddings.novelty,
        "acoustics": embeddings.acoustics,
    }
    contents: Contents = {
        "encoder": database.encoder.name,
        "earlier_digests": list(database.earlier),
        "earlier_speakers": list(database.earlier.values()),
        "cohort_statistics": database.cohort_statistics,
        **in_group("recordings", recordings),
        **in_group("detector", detector_contents(database.detector)),
        **in_group("backend", backend_contents(database.backend)),
        **_encoder_group(database.encoder),
    }
    write_hdf5(path, _KIND, contents, private=True)
