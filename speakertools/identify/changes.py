"""What an enrolment changes in a database: the recordings that it adds, and those that a sync moves or removes."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from speakertools.arrays import Floats
from speakertools.backend.embeddings import Embeddings
from speakertools.errors import InputError, some
from speakertools.identify.checking import warn_of_mix_ups
from speakertools.identify.labelled import rival_of
from speakertools.identify.naming import enrolled_spellings
from speakertools.identify.sources import Material
from speakertools.io.tables.table import Tally
from speakertools.store.database import POOLED, TICKS_PER_SECOND, Database, Recording, Stretch

log = logging.getLogger(__name__)
_SAME_RECORDING_COSINE = 0.9995  # another decoder's rounding leaves more than this, and another take far less
_SAME_LENGTH_SECONDS = 0.05


@dataclass(frozen=True)
class Heard:
    digest: str
    embedding: Embeddings
    known_as: str | None  # the digest that the database has for it, which an earlier release may have computed
    stretches: tuple[Stretch, ...] = ()  # those of a label file that were not enrolled yet


@dataclass(frozen=True)
class Mode:
    sync: bool
    force: bool
    dry_run: bool


def _known_digest(heard: Heard, database: Database, lengths: Floats) -> str:
    """Lossy samples differ a little between decoders and processors, so a recording is known by its embedding too."""
    if heard.known_as or heard.digest in database.owners:
        return heard.known_as or heard.digest
    near = np.flatnonzero(abs(lengths - heard.embedding.seconds[0, -1]) < _SAME_LENGTH_SECONDS)
    cosines = database.embeddings.vectors[near].astype(np.float32) @ heard.embedding.vectors[0].astype(np.float32)
    is_known = len(near) and cosines.max() > _SAME_RECORDING_COSINE
    return (is_known and database.recordings[near[cosines.argmax()]].digest) or heard.digest


def _synchronised(database: Database, given: Collection[Recording], is_complete: bool) -> Database:
    """Without what the source no longer has, or has under another speaker.

    A folder answers for all that came from folders. Labels answer for what labels cut from the same long recordings.
    """
    origins, digests, present = {each.origin for each in given}, {each.digest for each in given}, set(given)
    # One row holds all that a speaker had in format version 1. A skipped file cannot be kept apart from it.
    incomplete_pools = {name for digest, name in database.earlier.items() if digest not in digests}

    def is_kept(each: Recording) -> bool:
        if each in present or each.origin not in origins:
            return True
        return not is_complete and (
            each.speaker in incomplete_pools if each.digest == POOLED else each.digest not in digests
        )

    if not is_complete:
        log.warning("some files were skipped, so the recordings that were not found stay enrolled")
    return database.keeping(is_kept)


def _sign_of_a_wrong_source(before: Database, kept: Database, given: Collection[Recording]) -> str | None:
    digests, names = {each.digest for each in given}, {each.speaker for each in given}
    gone = before.owners.keys() - kept.owners.keys() - digests
    if is_labelled := any(each.origin for each in given):  # where a speaker's new stretches stand in for the old
        relabelled = {(each.origin, each.speaker) for each in given}
        gone -= {each.digest for each in before.recordings if (each.origin, each.speaker) in relabelled}
    total = len(before.owners) - sum(bool(each.origin) and not is_labelled for each in before.recordings)
    if 2 * len(gone) > total:
        is_unrelated = not (names & set(before.names) or digests & before.owners.keys())
        why = "the database shares no speaker or recording with this source, so " * is_unrelated
        return f"{why}--sync would remove {len(gone)} of {total} recordings"
    staying = set(kept.names) | {each.speaker for each in given if before.owners.get(each.digest) == each.speaker}
    if not is_labelled and (taken_over := sorted(names & set(before.names) - staying)):
        return f"--sync would replace every recording of {some(taken_over)}, which may give the name to someone else"
    return None


def _new_keys(database: Database, given: dict[str, Recording], tally: Tally) -> list[str]:
    """One for each digest that the database lacks."""
    keys_of: dict[str, list[str]] = {}
    for key, recording in given.items():
        keys_of.setdefault(recording.digest, []).append(key)
    added = []
    for digest, keys in keys_of.items():
        claims, remedy = {given[key].speaker: key for key in keys}, "keep it for one speaker"
        if (owner := database.owners.get(digest)) is not None:
            remedy += "" if owner in claims else ", or give --sync if you have moved it"
            claims = {owner: "a recording in the database"}
        # Nothing says whose it is, so none of them gets it, unless one already has.
        for key in keys:
            if rival := next((name for name in claims if name != given[key].speaker), None):
                problem = f"{key} of '{given[key].speaker}' is the same audio as {claims[rival]} of '{rival}'"
                _reject(tally, key, f"{problem}; {remedy}")
        if owner is None and len(claims) == 1:
            added.append(keys[0])
    tally.require_some()
    return added


def _reject(tally: Tally, key: str, problem: str) -> None:
    """A recording that was counted as done when it was heard."""
    tally.reject(key, InputError(problem))
    tally.done -= 1


def _undisputed(database: Database, offered: dict[str, Recording], tally: Tally) -> Iterator[str]:
    """The keys but those whose labels give away what earlier labels gave to someone else."""
    for key, each in offered.items():
        if rival := rival_of(each, database.cut_from(each.origin)):
            _reject(tally, key, f"{key} has {rival}; correct the labels, or give --sync to replace the earlier ones")
        else:
            yield key


def _removals(before: Database, kept: Database, found: Collection[str]) -> Iterator[str]:
    for each, seconds in zip(before.recordings, before.embeddings.seconds[:, -1], strict=True):
        if each.digest != POOLED and each.digest not in kept.owners and each.digest not in found:
            times = [f"{start / TICKS_PER_SECOND:g}-{stop / TICKS_PER_SECOND:g} s" for _, start, stop in each.stretches]
            where = f", labelled at {some(times)}" if times else ", from labels" * bool(each.origin)
            yield f"a recording of '{each.speaker}', with {seconds:.1f} s of speech{where} (id {each.id})"
    pooled = Counter(
        name for digest, name in before.earlier.items() if digest not in kept.owners and digest not in found
    )
    yield from (f"{count} recording(s) of '{name}', from format version 1" for name, count in pooled.items())


def _report(before: Database, kept: Database, given: dict[str, Recording], new: list[str], dry_run: bool) -> None:
    for removal in _removals(before, kept, {each.digest for each in given.values()}):
        log.info("%s %s", "would remove" if dry_run else "removed", removal)
    for key, each in given.items():
        if (owner := before.owners.get(each.digest, each.speaker)) != each.speaker and each.digest not in kept.owners:
            log.info("%s %s from '%s' to '%s'", key, "would move" if dry_run else "moves", owner, each.speaker)
    for key in new if dry_run else ():
        log.info("would add %s to '%s'", key, given[key].speaker)


def updated(before: Database, material: Material, heard: dict[str, Heard | None], mode: Mode) -> Database:
    """`heard` has `None` for labels whose stretches are all enrolled already."""
    tally, lengths = material.audio.tally, before.embeddings.seconds[:, -1]
    spellings = enrolled_spellings(
        {each.speaker for each in material.recordings.values()}, before.names, material.are_ids
    )
    offered = {
        key: replace(each, speaker=spellings[each.speaker]) for key, each in material.recordings.items() if key in heard
    }
    sound = {key: own for key in (offered if mode.sync else _undisputed(before, offered, tally)) if (own := heard[key])}
    given = {
        key: replace(offered[key], digest=_known_digest(own, before, lengths), stretches=own.stretches)
        for key, own in sound.items()
    }
    kept = _synchronised(before, given.values(), not tally.failed) if mode.sync else before
    if mode.sync and not mode.force and (sign := _sign_of_a_wrong_source(before, kept, given.values())):
        if not mode.dry_run:
            raise InputError(f"{sign}; check the source with --dry-run, and give --force if it is right")
        log.warning("%s, so it needs --force", sign)
    keys = _new_keys(kept, given, tally)
    new = [key for key in keys if given[key].digest not in before.owners]
    _report(before, kept, given, new, mode.dry_run)
    log.info("%d new recordings, %d already known", len(new), tally.done - len(new))
    rows = {key: replace(given[key], digest=sound[key].digest) for key in keys}
    after = (
        kept.with_more(Embeddings.joined([sound[key].embedding for key in keys]), [*rows.values()]) if keys else kept
    )
    if left_out := sorted(set(spellings.values()) - set(after.names)):
        log.warning("not enrolled, since all their recordings were skipped: %s", some(left_out, 20))
    for key in new:
        if any(each.speaker == given[key].speaker and not each.stretches for each in kept.cut_from(given[key].origin)):
            remedy = "to replace those, give --sync with all its labels"
            log.warning("%s is added to labels whose times were not stored, so speech may count twice; %s", key, remedy)
    warn_of_mix_ups(after, {each.digest: key for key, each in rows.items()})
    return after
