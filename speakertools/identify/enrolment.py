"""Add speakers and recordings to a database."""

import logging
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from speakertools.arrays import Floats
from speakertools.backend.embeddings import embed
from speakertools.encoders.builtin.encoder import BUILTIN
from speakertools.encoders.encoder import Encoder
from speakertools.encoders.onnx import is_same_network
from speakertools.errors import InputError, naming
from speakertools.identify.changes import Heard, Mode, updated
from speakertools.identify.digests import Digest, known_digest
from speakertools.identify.labelled import Stretches
from speakertools.identify.naming import require_possible_names
from speakertools.identify.parts import (
    AnyEncoder,
    Name,
    choose_encoder,
    encoder_of,
    read_backend_for,
    record_of,
    warn_if_unsafe,
)
from speakertools.identify.several import VoiceCheck
from speakertools.identify.sources import Source, read_source
from speakertools.identify.speakers import Speakers
from speakertools.io.atomic import require_writable, updating
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.recordings import Clip
from speakertools.store.database import Database, empty_database, read_database, write_database
from speakertools.store.detector import read_detector
from speakertools.vad.detector import detected_speech
from speakertools.vad.speech import RATE

log = logging.getLogger(__name__)


def _hear(blocks: Iterable[Floats], database: Database, encoder: Encoder) -> Heard | None:
    digest = Digest()
    embedding = embed(encoder, detected_speech(digest.passing(blocks), database.detector))
    return None if embedding is None else Heard(str(digest), embedding.compact(), None)


def _embed(
    database: Database, encoder: Encoder, audio: Clip | Stretches, sync: bool, check: VoiceCheck | None
) -> Heard | None:
    """`None` for labels that add no speech to those that are enrolled."""
    if isinstance(audio, Clip):
        if heard := _hear(audio.gapless_blocks(RATE), database, encoder):
            heard = replace(heard, known_as=known_digest(audio, database, heard.digest))
            if check and (heard.known_as or heard.digest) not in database.owners:
                return replace(heard, embedding=check.to_enrol(audio, heard.embedding).compact())
            return heard
    else:
        new = audio if sync else audio.without(database.cut_from(audio.origin))
        if heard := _hear(new.blocks(RATE), database, encoder):
            return replace(heard, stretches=new.stretches)
        if new.stretches != audio.stretches:
            return None
    raise InputError("it holds no speech; remove it")


def new_database(encoder: Name, background: Name, detector: Name) -> tuple[Database, AnyEncoder]:
    found, backend = choose_encoder(encoder, background)
    if found.name == BUILTIN and not (encoder or background):
        log.info("using the built-in encoder; for far fewer errors, run 'sid-model get' before you start a new file")
    return empty_database(read_detector(detector), record_of(found), backend), found


def _open_or_start(path: Name, encoder: Name, background: Name, detector: Name) -> tuple[Database, AnyEncoder]:
    if path is not None and Path(path).exists():
        database = read_database(path)
        with naming(path):
            if detector and not read_detector(detector).is_same(database.detector):
                raise InputError("it has another speech detector; leave out --detector, or use a new database")
            found = encoder_of(database, path, encoder, background)
        return replace(database, encoder=record_of(found)), found
    return new_database(encoder, background, detector)


def enroll(
    source: Source,
    database: Path | str | None = None,
    *,
    labels: Path | str | None = None,
    sync: bool = False,
    force: bool = False,
    dry_run: bool = False,
    one_voice: bool = False,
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
    sync: also remove and move recordings, until the database matches the source. What labels enrolled stays, unless
        labels of the same recording replace it.
    force: sync even where most recordings would go, or a speaker's would all be replaced.
    dry_run: log each change at the level INFO, and store nothing.
    one_voice: trust that each recording holds one voice. Otherwise one that holds several gives only the voice that
        clearly dominates it, and cannot be used if none does.
    encoder: "builtin", "campplus" or an ONNX file. The default is the database's own, and for a new one "campplus" if
        it is installed.
    backend: a file from sid-backend-train, which takes the place of the encoder's own back end.
    background: a model from sid-background, in place of the package's. It implies "builtin".
    detector: a speech detector from sid-vad-train, in place of the package's.
    channel: "auto", which refuses channels that may be different people; "mix"; or a number from 0.
    skip_bad: log what cannot be used and go on, where otherwise `InputError` is raised and nothing is stored.
    threads: how many recordings are worked on at once. It does not change the result.
    """
    if database is not None and not dry_run:
        require_writable(database)
    material = read_source(source, labels, channel, skip_bad)
    require_possible_names({each.speaker for each in material.recordings.values()})
    start, found = _open_or_start(database, encoder, background, detector)
    trained = read_backend_for(backend, start.encoder) if backend else None
    check = None if one_voice else VoiceCheck(start.detector, found, trained or start.backend)
    heard = dict(material.audio.map(lambda _, audio: _embed(start, found, audio, sync, check), threads))
    with nullcontext() if database is None or dry_run else updating(database):
        # Read again, because another enrolment may have ended meanwhile.
        stored = read_database(database) if database is not None and Path(database).exists() else None
        if stored and not is_same_network(stored.encoder.probe, found.probe):
            raise InputError(f"{database} was made with another encoder meanwhile; run this again")
        before = replace(stored, encoder=start.encoder) if stored else start
        after = updated(
            before.with_backend(trained) if trained else before, material, heard, Mode(sync, force, dry_run)
        )
        if database is not None and not dry_run and (not stored or after.differs_from(stored)):
            write_database(database, after)
    name = database or "the enrolment"
    warn_if_unsafe(after, name)
    log.info("%s %s %d speakers; %s", name, "would have" if dry_run else "has", len(after.names), material.audio.tally)
    return Speakers.of_database(after, found)
