"""The speaker database. It holds its own copy of the background model, so its answers outlast an upgrade."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from speakertools.arrays import Array
from speakertools.identify.background import Background, background_contents, read_background_group
from speakertools.identify.model import Profiles, Voiceprint
from speakertools.io.hdf5 import open_hdf5, write_hdf5

_KIND = "speaker database"


@dataclass(frozen=True)
class Roster:
    """The speakers who have enrolled in one band."""

    names: list[str]
    profiles: Profiles

    def without(self, names: Collection[str]) -> "Roster":
        rows = [row for row, name in enumerate(self.names) if name not in names]
        return Roster([self.names[row] for row in rows], self.profiles.take(rows))


@dataclass(frozen=True)
class Database:
    background: Background
    rosters: dict[str, Roster]  # by band
    recordings: dict[str, str]  # the speaker of each digest

    @classmethod
    def empty(cls, background: Background) -> Self:
        return cls(
            background, {band: Roster([], _compact(model.profiles([]))) for band, model in background.items()}, {}
        )

    @property
    def names(self) -> list[str]:
        return sorted(set(self.recordings.values()))

    def with_more(
        self, voiceprints: Mapping[str, Mapping[str, Voiceprint]], recordings: Mapping[str, str]
    ) -> "Database":
        """Add voiceprints, given by band and speaker. Other speakers' rows stay as they are."""
        rosters = dict(self.rosters)
        for band, added in voiceprints.items():
            old = self.rosters[band]
            rows = {name: row for row, name in enumerate(old.names)}
            sums = [new + old.profiles.voiceprint(rows[name]) if name in rows else new for name, new in added.items()]
            kept, profiles = old.without(added), _compact(self.background[band].profiles(sums))
            rosters[band] = Roster([*kept.names, *added], Profiles.joined([kept.profiles, profiles]))
        return Database(self.background, rosters, {**self.recordings, **recordings})

    def without(self, names: Collection[str]) -> "Database":
        rosters = {band: roster.without(names) for band, roster in self.rosters.items()}
        return Database(
            self.background, rosters, {key: name for key, name in self.recordings.items() if name not in names}
        )


def _compact(profiles: Profiles) -> Profiles:
    return replace(profiles, directions=profiles.directions.astype(np.float16))


def read_database(path: Path | str) -> Database:
    with open_hdf5(path, _KIND) as file:
        background = read_background_group(file.group("background"))
        rosters = {}
        for band, model in background.items():
            group = file.group(band)
            count = len(names := group.strings("speakers"))
            shapes = {
                "directions": (count, model.embedder.size),
                "lengths": (count,),
                "frames": (count,),
                "cohort": (count, 2),
            }
            rosters[band] = Roster(
                names, Profiles(**{name: group.floats(name, *shape) for name, shape in shapes.items()})
            )
        digests = file.strings("recording_digests")
        return Database(
            background, rosters, dict(zip(digests, file.strings("recording_speakers", len(digests)), strict=True))
        )


def write_database(path: Path | str, database: Database) -> None:
    contents: dict[str, Array | list[str]] = {
        "recording_digests": list(database.recordings),
        "recording_speakers": list(database.recordings.values()),
        **{f"background/{name}": array for name, array in background_contents(database.background).items()},
    }
    for band, roster in database.rosters.items():
        contents |= {
            f"{band}/{name}": array for name, array in {"speakers": roster.names, **vars(roster.profiles)}.items()
        }
    write_hdf5(path, _KIND, contents, private=True)
