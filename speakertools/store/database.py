"""The speaker database. It holds its own detector, back end and built-in encoder, so its answers outlast an upgrade."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.backend.channel.measures import ACOUSTICS_SIZE
from speakertools.backend.cosine import CosineBackend
from speakertools.backend.embeddings import Embeddings
from speakertools.encoders.builtin.encoder import BuiltinEncoder
from speakertools.encoders.onnx import NetworkInput
from speakertools.errors import InputError
from speakertools.features.bandwidth import MIN_WIDEBAND_HZ
from speakertools.io.hdf5 import Contents, Hdf5Reader, in_group, open_hdf5, write_hdf5
from speakertools.store import version_1
from speakertools.store.backend import backend_contents, read_backend_group
from speakertools.store.background import encoder_contents, read_encoder_group
from speakertools.store.detector import detector_contents, read_detector, read_detector_group
from speakertools.store.prepared import read_network_input
from speakertools.vad.network import NetworkDetector

_KIND = "speaker database"
_ID_LENGTH = 12  # hexadecimal digits
_COLUMNS = {"speaker": "speakers", "digest": "digests", "origin": "origins"}
POOLED = ""  # in place of a digest: the row stands for all that a speaker had in format version 1
TICKS_PER_SECOND = 100  # of a stretch's times
MIXED = -1  # in place of a stretch's channel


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


class Stretch(NamedTuple):
    """A labelled part of a long recording."""

    channel: int
    start: int  # ticks
    stop: int


@dataclass(frozen=True)
class Recording:
    """Never with its file's name, which may be private."""

    speaker: str
    digest: str  # of the samples, so that it survives renaming and lossless conversion
    origin: str = ""  # a digest of the long recording that labels cut it from
    stretches: tuple[Stretch, ...] = field(default=(), compare=False)  # where they cut it. Older files do not say.

    @property
    def id(self) -> str:
        return self.digest[:_ID_LENGTH]


def _statistics_shape(backend: CosineBackend, part_sizes: tuple[int, ...]) -> tuple[int, ...]:
    """Of one speaker's."""
    return backend.side_statistics(Embeddings.zeros(0, part_sizes)).shape[1:]


@dataclass(frozen=True)
class Database:
    detector: NetworkDetector
    encoder: BuiltinEncoder | NetworkRecord
    backend: CosineBackend
    embeddings: Embeddings  # of each recording
    recordings: list[Recording]
    earlier: dict[str, str]  # the speaker of each digest within a pooled row
    side_statistics: Floats  # of each of `names`

    @cached_property
    def names(self) -> list[str]:
        return sorted({recording.speaker for recording in self.recordings})

    @cached_property
    def places(self) -> Ints:
        """Of each recording's speaker in `names`."""
        return self._places_in(self.names)

    def _places_in(self, names: list[str]) -> Ints:
        places = {name: place for place, name in enumerate(names)}
        return np.array([places.get(recording.speaker, -1) for recording in self.recordings], int)

    @cached_property
    def owners(self) -> dict[str, str]:
        """The speaker of every recording, by its digest."""
        return self.earlier | {each.digest: each.speaker for each in self.recordings if each.digest != POOLED}

    @cached_property
    def _by_origin(self) -> dict[str, list[Recording]]:
        groups: dict[str, list[Recording]] = {}
        for recording in filter(lambda each: each.origin, self.recordings):
            groups.setdefault(recording.origin, []).append(recording)
        return groups

    def cut_from(self, origin: str) -> list[Recording]:
        """What labels have cut from one long recording."""
        return self._by_origin.get(origin, [])

    def differs_from(self, read: "Database") -> bool:
        """Whether there is anything to write, given the database as it was read."""
        paths = {each.encoder.path for each in (self, read) if isinstance(each.encoder, NetworkRecord)}
        has_same_rows = Counter(self.recordings) == Counter(read.recordings) and self.earlier == read.earlier
        return not has_same_rows or self.backend is not read.backend or len(paths) > 1

    def speaker_embeddings(self, names: list[str]) -> Embeddings:
        groups = self._places_in(names)
        if (groups >= 0).all():
            return self.embeddings.means(groups)
        return self.embeddings[np.flatnonzero(groups >= 0)].means(groups[groups >= 0])

    def summary(self) -> list[tuple[str, int, float, float]]:
        """Each name, its recordings, and its seconds of speech: wider than a telephone's, and all."""
        counts, places = Counter(self.owners.values()), self.places
        seconds = self.embeddings.seconds
        wide, whole = (
            np.bincount(places, each)
            for each in (seconds[:, 0] * (self.embeddings.bandwidth >= MIN_WIDEBAND_HZ), seconds[:, -1])
        )
        return [(name, counts[name], float(wide[place]), float(whole[place])) for place, name in enumerate(self.names)]

    def _with_statistics(self, known: dict[str, Floats]) -> "Database":
        if names := [name for name in self.names if name not in known]:
            known |= zip(names, self.backend.side_statistics(self.speaker_embeddings(names)), strict=True)
        shape = _statistics_shape(self.backend, self.encoder.part_sizes)
        statistics = np.array([known[name] for name in self.names]).reshape(-1, *shape)
        return replace(self, side_statistics=statistics)

    def _holding(self, embeddings: Embeddings, rows: Mapping[int, Recording], earlier: dict[str, str]) -> "Database":
        """With these rows of the embeddings, by speaker, so that one recording each needs no copy to be scored."""
        order = sorted(rows, key=lambda row: rows[row].speaker)
        new = replace(self, embeddings=embeddings[order], recordings=[rows[row] for row in order], earlier=earlier)
        before, after = Counter(self.recordings), Counter(new.recordings)
        changed = {recording.speaker for recording in (before - after) + (after - before)}
        kept = zip(self.names, self.side_statistics, strict=True)
        return new._with_statistics({name: statistics for name, statistics in kept if name not in changed})

    def with_more(self, embeddings: Embeddings, recordings: list[Recording]) -> "Database":
        joined = Embeddings.joined([self.embeddings, embeddings.compact()])
        return self._holding(joined, dict(enumerate(self.recordings + recordings)), self.earlier)

    def keeping(self, is_kept: Callable[[Recording], bool]) -> "Database":
        rows = {row: recording for row, recording in enumerate(self.recordings) if is_kept(recording)}
        pooled = {recording.speaker for recording in rows.values() if recording.digest == POOLED}
        return self._holding(self.embeddings, rows, {key: name for key, name in self.earlier.items() if name in pooled})

    def renamed(self, names: Mapping[str, str]) -> "Database":
        recordings = (replace(each, speaker=names.get(each.speaker, each.speaker)) for each in self.recordings)
        earlier = {digest: names.get(name, name) for digest, name in self.earlier.items()}
        return self._holding(self.embeddings, dict(enumerate(recordings)), earlier)

    def with_backend(self, backend: CosineBackend) -> "Database":
        return replace(self, backend=backend)._with_statistics({})


def empty_database(
    detector: NetworkDetector, encoder: BuiltinEncoder | NetworkRecord, backend: CosineBackend
) -> Database:
    nobody = Embeddings.zeros(0, encoder.part_sizes)
    return Database(detector, encoder, backend, nobody, [], {}, backend.side_statistics(nobody))


def _read_network(file: Hdf5Reader) -> NetworkRecord:
    name, path = (file.strings(dataset, 1)[0] for dataset in ("name", "path"))
    return NetworkRecord(name, path, file.floats("probe", None), read_network_input(file))


def _digests(file: Hdf5Reader, prefix: str) -> dict[str, str]:
    digests = file.strings(f"{prefix}_digests")
    return dict(zip(digests, file.strings(f"{prefix}_speakers", len(digests)), strict=True))


def _read_stretches(rows: Hdf5Reader, count: int) -> list[tuple[Stretch, ...]]:
    stretches: list[list[Stretch]] = [[] for _ in range(count)]
    for row, channel, start, stop in rows.ints("stretches", None, 4).tolist() if "stretches" in rows else ():
        if not (0 <= row < count and 0 <= start < stop):
            raise InputError("its labelled stretches are not possible; write the file again")
        stretches[row].append(Stretch(channel, start, stop))
    return list(map(tuple, stretches))


def _read_version_1(file: Hdf5Reader) -> Database:
    encoder, earlier = read_encoder_group(file.group("background")), _digests(file, "recording")
    backend, names = version_1.read_backend(file.group("background"), encoder.part_sizes), sorted(set(earlier.values()))
    embeddings, statistics = version_1.read_speakers(file, names, encoder.part_sizes)
    return Database(
        read_detector(), encoder, backend, embeddings, [Recording(name, POOLED) for name in names], earlier, statistics
    )


def read_database(path: Path | str) -> Database:
    with open_hdf5(path, _KIND) as file:
        if file.version == 1:
            return _read_version_1(file)
        encoder = (
            _read_network(file.group("network")) if "network" in file else read_encoder_group(file.group("builtin"))
        )
        rows, sizes = file.group("recordings"), encoder.part_sizes
        count = len(speakers := rows.strings("speakers"))
        seconds, out_of_domain = (rows.floats(name, count, len(sizes)) for name in ("seconds", "novelty"))
        vectors = rows.floats("embeddings", count, sum(sizes))
        backend = read_backend_group(file.group("backend"), sizes)
        return Database(
            read_detector_group(file.group("detector")),
            encoder,
            backend,
            Embeddings(vectors, sizes, seconds, out_of_domain, rows.floats("acoustics", count, ACOUSTICS_SIZE)),
            list(
                map(
                    Recording,
                    *(rows.strings(column, count) for column in _COLUMNS.values()),
                    _read_stretches(rows, count),
                )
            ),
            _digests(file, "earlier"),
            file.floats("side_statistics", len(set(speakers)), *_statistics_shape(backend, sizes)),
        )


def _encoder_group(encoder: BuiltinEncoder | NetworkRecord) -> Contents:
    if isinstance(encoder, BuiltinEncoder):
        return in_group("builtin", encoder_contents(encoder))
    return in_group(
        "network", {"name": encoder.name, "path": encoder.path, "probe": encoder.probe, **asdict(encoder.settings)}
    )


def write_database(path: Path | str, database: Database) -> None:
    embeddings = database.embeddings
    stretches = [(row, *stretch) for row, each in enumerate(database.recordings) for stretch in each.stretches]
    recordings: Contents = {
        **{column: [getattr(each, name) for each in database.recordings] for name, column in _COLUMNS.items()},
        "embeddings": embeddings.vectors,
        "seconds": embeddings.seconds,
        "novelty": embeddings.out_of_domain,
        "acoustics": embeddings.acoustics,
        "stretches": np.array(stretches, np.int64).reshape(-1, 4),
    }
    contents: Contents = {
        "encoder": database.encoder.name,
        "earlier_digests": list(database.earlier),
        "earlier_speakers": list(database.earlier.values()),
        "side_statistics": database.side_statistics,
        **in_group("recordings", recordings),
        **in_group("detector", detector_contents(database.detector)),
        **in_group("backend", backend_contents(database.backend)),
        **_encoder_group(database.encoder),
    }
    write_hdf5(path, _KIND, contents, private=True)
