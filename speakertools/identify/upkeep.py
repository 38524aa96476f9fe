"""Look after a database. It holds no file names, so only those need the audio."""

import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import cast

from speakertools.backend.protocol import Side
from speakertools.encoders.onnx import is_same_network
from speakertools.errors import InputError, naming, some
from speakertools.identify.audio import as_clip
from speakertools.identify.checking import Fit, fits, warn_of_mix_ups
from speakertools.identify.digests import known_digest
from speakertools.identify.naming import enrolled_spellings, require_possible_names, stored_name
from speakertools.identify.sources import Source, read_source
from speakertools.io.atomic import updating
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.recordings import Clip
from speakertools.io.names import composed
from speakertools.io.tables.table import Table
from speakertools.store.database import POOLED, Database, Recording, read_database, write_database

log = logging.getLogger(__name__)


def _change(path: Path | str, change: Callable[[Database], Database]) -> None:
    with updating(path):
        before = read_database(path)
        with naming(path):
            after = change(before)
        if after.differs_from(before):
            write_database(path, after)


def _listed(given: Iterable[Path | str] | Path | str) -> list[str]:
    return [str(each) for each in ([given] if isinstance(given, Path | str) else given)]


def remove(database: Path | str, names: Iterable[str] | str) -> None:
    """Take speakers out, with all that was stored of them.

    database: a file from `enroll` or sid-enroll.
    names: one name or several. If any is not there, `InputError` is raised and none is removed.
    """

    def without(before: Database) -> Database:
        unwanted = {composed(stored_name(name, before.names)) for name in _listed(names)}
        return before.keeping(lambda recording: composed(recording.speaker) not in unwanted)

    _change(database, without)


def rename(database: Path | str, old: str, new: str) -> None:
    """Give a speaker another name.

    database: a file from `enroll` or sid-enroll.
    old, new: the names. The new one must be free.
    """
    require_possible_names([new])

    def renamed(before: Database) -> Database:
        own = stored_name(old, before.names)
        if composed(new) in {composed(name) for name in before.names if name != own}:
            raise InputError(f"there is a speaker {new} already; if they are one person, use 'sid-speakers merge'")
        return before.renamed({own: composed(new)})

    _change(database, renamed)


def _warn_if_unlike(first: Database, first_name: str, second: Database, second_name: str) -> None:
    sides = (
        Side.of(each, first.backend)
        for each in (first.speaker_embeddings([first_name]), second.speaker_embeddings([second_name]))
    )
    if first.backend.is_calibrated and first.backend.compare(next(sides), next(sides), mutually=True).item() < 0:
        remedy = "if they are two, take the wrong recordings out with 'sid-speakers remove-recording'"
        log.warning("the recordings that '%s' now has do not sound like one person; %s", first_name, remedy)


def merge(database: Path | str, name: str, into: str) -> None:
    """Join two names of one person.

    database: a file from `enroll` or sid-enroll.
    name: the one that goes.
    into: the one that gets all the recordings.
    """

    def merged(before: Database) -> Database:
        if (own := stored_name(name, before.names)) == (kept := stored_name(into, before.names)):
            raise InputError(f"{name} cannot be merged with itself; give two names")
        _warn_if_unlike(before, kept, before, own)
        return before.renamed({own: kept})

    _change(database, merged)


def merge_databases(database: Path | str, other: Path | str) -> None:
    """Add all that another database holds. A name that is in both is taken to be one person.

    database: a file from `enroll` or sid-enroll, which keeps its own back end and detector.
    other: one with the same encoder. It is not changed.
    """

    def merged(before: Database) -> Database:
        if not is_same_network(before.encoder.probe, (given := read_database(other)).encoder.probe):
            remedy = "enrol the recordings of one into the other"
            raise InputError(
                f"{other} has another encoder or background model, so their voices cannot be compared; {remedy}"
            )
        given = given.renamed(enrolled_spellings(given.names, before.names, False))
        for digest in given.owners.keys() & before.owners.keys():
            if (theirs := given.owners[digest]) != (ours := before.owners[digest]):
                remedy = "rename one of them, or remove the recording from one"
                raise InputError(f"a recording of '{ours}' belongs to '{theirs}' in {other}; {remedy}")
        known = {name for digest, name in given.earlier.items() if digest in before.owners}
        if partly := sorted(known & {name for digest, name in given.earlier.items() if digest not in before.owners}):
            remedy = "run sid-enroll --sync on it first"
            raise InputError(
                f"{other} pools recordings of {some(partly)} that are here with some that are not; {remedy}"
            )
        new = given.keeping(
            lambda each: each.speaker not in known if each.digest == POOLED else each.digest not in before.owners
        )
        for name in sorted(set(new.names) & set(before.names)):
            _warn_if_unlike(before, name, new, name)
        after = replace(before.with_more(new.embeddings, new.recordings), earlier=before.earlier | new.earlier)
        warn_of_mix_ups(after, {each.digest: f"the recording {each.id}" for each in new.recordings})
        log.info("added %d recordings; there are %d speakers", len(new.owners), len(after.names))
        return after

    _change(database, merged)


def recordings(database: Path | str, source: Source | None = None, *, channel: Channel = "auto") -> list[Fit]:
    """Each recording, with its length and how well it fits its speaker.

    database: a file from `enroll` or sid-enroll.
    source, channel: as for `enroll`. A database holds no file names, so with these they are looked up.
    """
    stored, files = read_database(database), {}
    if source is not None:
        clips = cast("Table[Clip]", read_source(source, None, channel, True).audio)  # only labels give anything else
        digests = clips.map(lambda _, clip: known_digest(clip, stored))
        files = {digest: key for key, digest in digests}
    return [
        replace(each, file=files.get(each.recording.digest)) for each in fits(stored, range(len(stored.recordings)))
    ]


def _meant(name: str, database: Database, channel: Channel) -> Recording:
    found = [each for each in database.recordings if each.id and each.id == name]
    if not found and os.path.isfile(name):
        digest = known_digest(as_clip(name, channel), database)
        found = [each for each in database.recordings if each.digest == digest]
    if not found:
        raise InputError(
            f"it has no single recording {name}; give an id from 'sid-speakers recordings', or the audio file"
        )
    return found[0]


def remove_recordings(
    database: Path | str, names: Iterable[Path | str] | Path | str, *, channel: Channel = "auto"
) -> None:
    """Take single recordings out. A speaker goes with their last one.

    database: a file from `enroll` or sid-enroll.
    names: each an id from `recordings`, or the audio file.
    channel: as it was for `enroll`.
    """

    def without(before: Database) -> Database:
        unwanted = {_meant(name, before, channel) for name in _listed(names)}
        after = before.keeping(lambda recording: recording not in unwanted)
        if gone := sorted(set(before.names) - set(after.names)):
            log.warning("no longer enrolled, since no recording is left: %s", some(gone, 20))
        return after

    _change(database, without)
