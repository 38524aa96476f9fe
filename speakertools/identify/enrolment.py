"""Add speakers and recordings to a database."""

import logging
from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from speakertools.arrays import Floats
from speakertools.encoders.builtin.encoder import BUILTIN
from speakertools.encoders.embeddings import Embeddings
from speakertools.encoders.encoder import Encoder, detected_speech
from speakertools.encoders.onnx import is_same_network
from speakertools.errors import InputError, naming, some
from speakertools.features.detection import RATE
from speakertools.identify.checking import warn_of_mix_ups
from speakertools.identify.first_digests import first_digest
from speakertools.identify.labelled import Stretches
from speakertools.identify.naming import enrolled_spellings, require_possible_names
from speakertools.identify.parts import (
    AnyEncoder,
    Name,
    choose_encoder,
    encoder_of,
    read_backend_for,
    record_of,
    warn_if_unsafe,
)
from speakertools.identify.sources import Digest, Material, Source, read_source
from speakertools.identify.speakers import Speakers
from speakertools.io.atomic import require_writable, updating
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.recordings import Clip
from speakertools.io.tables.table import Tally
from speakertools.store.database import POOLED, Database, Recording, empty_database, read_database, write_database
from speakertools.store.detector import read_detector

log = logging.getLogger(__name__)
_SAME_RECORDING_COSINE = 0.9995  # another decoder's rounding leaves more than this, and another take far less


@dataclass(frozen=True)
class _Heard:
    digest: str
    embedding: Embeddings


def _embed(database: Database, encoder: Encoder, clip: Clip | Stretches) -> _Heard:
    digest = Digest()
    if (embedding := encoder.embed(detected_speech(digest.passing(clip.blocks(RATE)), database.detector))) is None:
        raise InputError("it holds no speech; remove it")
    if (
        database.earlier
        and isinstance(clip, Clip)
        and str(digest) not in database.owners
        and (first := first_digest(clip)) in database.earlier
    ):
        return _Heard(first, embedding)
    return _Heard(str(digest), embedding.compact())


def _known_digest(recording: _Heard, database: Database, lengths: Floats) -> str:
    """Lossy samples differ a little between decoders and processors, so a recording is known by its embedding too."""
    if recording.digest not in database.owners:
        near = np.flatnonzero(abs(lengths - recording.embedding.seconds[0, -1]) < 0.05)
        cosines = database.embeddings.vectors[near].astype(np.float32) @ recording.embedding.vectors[0].astype(
            np.float32
        )
        if len(near) and cosines.max() > _SAME_RECORDING_COSINE:
            return database.recordings[near[cosines.argmax()]].digest or recording.digest
    return recording.digest


def _synchronised(database: Database, by_key: dict[str, Recording], is_complete: bool) -> Database:
    """Without what the source no longer has, or has under another speaker."""
    given = by_key.values()
    origins, digests, names = ({getattr(each, field) for each in given} for field in ("origin", "digest", "speaker"))
    if database.names and not any(origins) and not (digests & database.owners.keys() or names & set(database.names)):
        raise InputError(
            "the database shares no speaker or recording with this source; check both, or use a new database"
        )
    if not is_complete:
        log.warning("some files were skipped, so the recordings that were not found stay enrolled")
    present = set(given)

    def is_kept(each: Recording) -> bool:
        if each in present or (any(origins) and each.origin not in origins):
            return True
        return not is_complete and (each.speaker not in names if each.digest == POOLED else each.digest not in digests)

    for each, seconds in zip(database.recordings, database.embeddings.seconds[:, -1], strict=True):
        if not is_kept(each) and each.digest not in digests and (each.digest != POOLED or each.speaker not in names):
            log.info("removed a recording of '%s', with %.1f s of speech", each.speaker, seconds)
    for key, each in by_key.items():
        if database.owners.get(each.digest, each.speaker) != each.speaker:
            log.info("%s moves from '%s' to '%s'", key, database.owners[each.digest], each.speaker)
    return database.keeping(is_kept)


def _without_earlier_labels(database: Database, given: Collection[Recording]) -> Database:
    """Corrected labels take the place of the earlier ones, or their speech would count twice."""
    relabelled, digests = {(each.origin, each.speaker) for each in given}, {each.digest for each in given}
    return database.keeping(lambda each: (each.origin, each.speaker) not in relabelled or each.digest in digests)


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
                tally.reject(key, InputError(f"{problem}; {remedy}"))
                tally.done -= 1
        if owner is None and len(claims) == 1:
            added.append(keys[0])
    tally.require_some()
    return added


def _updated(before: Database, material: Material, heard: dict[str, _Heard], sync: bool) -> Database:
    tally, lengths = material.audio.tally, before.embeddings.seconds[:, -1]
    spellings = enrolled_spellings(
        {each.speaker for each in material.recordings.values()}, before.names, material.are_ids
    )
    given = {
        key: replace(each, speaker=spellings[each.speaker], digest=_known_digest(heard[key], before, lengths))
        for key, each in material.recordings.items()
        if key in heard
    }
    after = _synchronised(before, given, not tally.failed) if sync else before
    if any(each.origin for each in given.values()):
        after = _without_earlier_labels(after, given.values())
    if keys := _new_keys(after, given, tally):
        after = after.with_more(Embeddings.joined([heard[key].embedding for key in keys]), [given[key] for key in keys])
    new = sum(given[key].digest not in before.owners for key in keys)
    log.info("%d new recordings, %d already known", new, tally.done - new)
    if left_out := sorted(set(spellings.values()) - set(after.names)):
        log.warning("not enrolled, since all their recordings were skipped: %s", some(left_out, 20))
    warn_of_mix_ups(after, {given[key].digest: key for key in keys})
    return after


def _open_or_start(path: Name, encoder: Name, background: Name, detector: Name) -> tuple[Database, AnyEncoder]:
    if path is not None and Path(path).exists():
        database = read_database(path)
        with naming(path):
            if detector and not read_detector(detector).is_same(database.detector):
                raise InputError("it has another speech detector; leave out --detector, or use a new database")
            found = encoder_of(database, path, encoder, background)
        return replace(database, encoder=record_of(found)), found
    found, backend = choose_encoder(encoder, background)
    if found.name == BUILTIN and not (encoder or background):
        log.info("using the built-in encoder; for far fewer errors, run 'sid-model get' and enrol into a new database")
    return empty_database(read_detector(detector), record_of(found), backend), found


def enroll(
    source: Source,
    database: Path | str | None = None,
    *,
    labels: Path | str | None = None,
    sync: bool = False,
    encoder: Path | str | None = None,
    backend: Path | str | None = None,
    background: Path | str | None = None,
    detector: Path | str | None = None,
    channel: Channel = "auto",
    skip_bad: bool = False,
    threads: int = 1,
) -> Speakers:
    """Add recordings to a database, and return all its speakers.

    source: a folder with a subfolder per speaker, a Kaldi data directory, or a mapping from each name to a recording,
        a list of them, or a folder. `Speakers` says what a recording can be.
    database: the file, which is made if it is not there. With `None`, nothing is stored.
    labels: an RTTM or Audacity file that says who speaks when. The source is then a recording, or a folder.
    sync: also remove and move recordings, until the database matches the source. With labels, only theirs.
    encoder: "builtin", "campplus" or an ONNX file. The default is the database's own, and for a new one "campplus" if
        it is installed.
    backend: a file from sid-backend-train, which takes the place of the encoder's own back end.
    background: a model from sid-background, in place of the package's. It implies "builtin".
    detector: a speech detector from sid-vad-train, in place of the package's.
    channel: "auto", which refuses channels that may be different people; "mix"; or a number from 0.
    skip_bad: log what cannot be used and go on, where otherwise `InputError` is raised and nothing is stored.
    threads: how many recordings are worked on at once. It does not change the result.
    """
    if database is not None:
        require_writable(database)
    material = read_source(source, labels, channel, skip_bad)
    require_possible_names({each.speaker for each in material.recordings.values()})
    start, found = _open_or_start(database, encoder, background, detector)
    trained = read_backend_for(backend, start.encoder) if backend else None
    known = replace(start, earlier={}) if sync else start  # pooled recordings are then enrolled anew, one by one
    heard = dict(material.audio.map(lambda _, clip: _embed(known, found, clip), threads))
    with nullcontext() if database is None else updating(database):
        before = start
        if database is not None and Path(database).exists():  # again, because another enrolment may have ended since
            if not is_same_network((before := read_database(database)).encoder.probe, found.probe):
                raise InputError(f"{database} was made with another encoder meanwhile; run this again")
            before = replace(before, encoder=start.encoder)
        after = _updated(before.with_backend(trained) if trained else before, material, heard, sync)
        if database is not None:
            write_database(database, after)
    warn_if_unsafe(after, database or "the enrolment")
    log.info("%s has %d speakers; %s", database or "the enrolment", len(after.names), material.audio.tally)
    return Speakers.of_database(after, found)
