"""Add speakers and recordings to a database, and take speakers out."""

import hashlib
import logging
from collections.abc import Iterable, Iterator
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
from speakertools.identify.first_digests import first_digest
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
from speakertools.identify.sources import Source, labelled_clips
from speakertools.identify.speakers import Speakers
from speakertools.io.atomic import require_writable, updating
from speakertools.io.audio.file import Channel
from speakertools.io.data.recordings import Clip
from speakertools.io.names import composed
from speakertools.io.tables.table import Tally
from speakertools.store.database import Database, empty_database, read_database, write_database
from speakertools.store.detector import read_detector

log = logging.getLogger(__name__)
_SAME_RECORDING_COSINE = 0.9995  # another decoder's rounding leaves more than this, and another take far less


@dataclass(frozen=True)
class _Recording:
    digest: str  # of the samples, so that it survives renaming and lossless conversion
    embedding: Embeddings


def _embed(database: Database, encoder: Encoder, clip: Clip) -> _Recording:
    digest = hashlib.sha256()

    def hashed(blocks: Iterable[Floats]) -> Iterator[Floats]:
        for block in blocks:
            digest.update(block.tobytes())
            yield block

    if (embedding := encoder.embed(detected_speech(hashed(clip.blocks(RATE)), database.detector))) is None:
        raise InputError("it holds no speech; remove it")
    if (
        database.earlier
        and digest.hexdigest() not in database.owners
        and (first := first_digest(clip)) in database.earlier
    ):
        return _Recording(first, embedding)
    return _Recording(digest.hexdigest(), embedding.compact())


def _known_digest(recording: _Recording, database: Database, lengths: Floats) -> str:
    """Lossy samples differ a little between decoders and processors, so a recording is known by its embedding too."""
    if recording.digest not in database.owners:
        near = np.flatnonzero(abs(lengths - recording.embedding.seconds[0, -1]) < 0.05)
        cosines = database.embeddings.vectors[near].astype(np.float32) @ recording.embedding.vectors[0].astype(
            np.float32
        )
        if len(near) and cosines.max() > _SAME_RECORDING_COSINE:
            return database.digests[near[cosines.argmax()]] or recording.digest
    return recording.digest


def _add(database: Database, recordings: dict[str, _Recording], speaker_of: dict[str, str], tally: Tally) -> Database:
    keys_of: dict[str, list[str]] = {}
    for key, recording in recordings.items():
        keys_of.setdefault(_known_digest(recording, database, database.embeddings.seconds[:, -1]), []).append(key)
    added: dict[str, str] = {}  # a key for each new digest
    for digest, keys in keys_of.items():
        claims = {speaker_of[key]: key for key in keys}
        if (owner := database.owners.get(digest)) is not None:
            claims = {owner: "a recording in the database"}
        # Nothing says whose it is, so none of them gets it, unless one already has.
        for key in keys:
            if rival := next((name for name in claims if name != speaker_of[key]), None):
                problem = f"{key} of '{speaker_of[key]}' is the same audio as {claims[rival]} of '{rival}'"
                tally.reject(key, InputError(f"{problem}; keep it for one speaker"))
                tally.done -= 1
        if owner is None and len(claims) == 1:
            added[digest] = keys[0]
    tally.require_some()
    log.info("%d new recordings, %d already known", len(added), tally.done - len(added))
    if not added:
        return database
    embeddings = Embeddings.joined([recordings[key].embedding for key in added.values()])
    return database.with_more(embeddings, [speaker_of[key] for key in added.values()], list(added))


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
    speaker_of, clips, are_ids = labelled_clips(source, channel, skip_bad)
    require_possible_names(speaker_of.values())
    start, found = _open_or_start(database, encoder, background, detector)
    trained = read_backend_for(backend, start.encoder) if backend else None
    recordings = dict(clips.map(lambda _, clip: _embed(start, found, clip), threads))
    with nullcontext() if database is None else updating(database):
        before = start
        if database is not None and Path(database).exists():  # again, because another enrolment may have ended since
            if not is_same_network((before := read_database(database)).encoder.probe, found.probe):
                raise InputError(f"{database} was made with another encoder meanwhile; run this again")
            before = replace(before, encoder=start.encoder)
        spellings = enrolled_spellings(set(speaker_of.values()), before.names, are_ids)
        speaker_of = {key: spellings[name] for key, name in speaker_of.items()}
        after = _add(before.with_backend(trained) if trained else before, recordings, speaker_of, clips.tally)
        if database is not None:
            write_database(database, after)
    if left_out := sorted(set(speaker_of.values()) - set(after.names)):
        log.warning("not enrolled, since all their recordings were skipped: %s", some(left_out, 20))
    warn_if_unsafe(after, database or "the enrolment")
    log.info("%s has %d speakers; %s", database or "the enrolment", len(after.names), clips.tally)
    return Speakers.of_database(after, found)


def remove(database: Path | str, names: Iterable[str] | str) -> None:
    """Take speakers out, with all that was stored of them.

    database: a file from `enroll` or sid-enroll.
    names: one name or several. If any is not there, `InputError` is raised and none is removed.
    """
    unwanted = set(map(composed, [names] if isinstance(names, str) else names))
    with updating(database):
        before = read_database(database)
        stored = {name for name in before.names if composed(name) in unwanted}
        if strangers := sorted(unwanted - set(map(composed, stored))):
            raise InputError(f"{database} has no speaker {some(strangers)}; see 'sid-speakers list'")
        write_database(database, before.without(stored))
