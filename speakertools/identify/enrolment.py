"""Add speakers and recordings to a database, and take speakers out."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from speakertools.errors import InputError, naming, some
from speakertools.identify.background import is_same_background, read_background
from speakertools.identify.database import Database, read_database, write_database
from speakertools.identify.first_digests import first_digest
from speakertools.identify.listening import Heard, listen
from speakertools.identify.model import Voiceprint
from speakertools.identify.naming import enrolled_spellings, require_possible_names
from speakertools.identify.speakers import Speakers
from speakertools.io.atomic import require_writable, updating
from speakertools.io.audio.file import Channel
from speakertools.io.data.datadir import clips_in
from speakertools.io.data.folders import list_speakers
from speakertools.io.data.recordings import Clip, clips_of_files
from speakertools.io.data.sources import is_data_dir, read_data_dir
from speakertools.io.names import composed
from speakertools.io.tables.table import Table, Tally
from speakertools.io.tables.text import fail

log = logging.getLogger(__name__)


def _clips(source: Path, channel: Channel, skip_bad: bool) -> tuple[dict[str, str], Table[Clip]]:
    """Each recording's speaker, and its audio. A folder's speakers keep their names exactly."""
    if is_data_dir(source):
        tally = Tally(str(source), skip_bad)
        data = read_data_dir(
            source, lambda problem: tally.reject("an utterance", InputError(problem)) if skip_bad else fail(problem)
        )
        return data.utt2spk, clips_in(data, tally, channel)
    speakers, listing = list_speakers(source)
    listing.account(tally := Tally("", skip_bad))
    speaker_of = {str(file): name for name, files in speakers.items() for file in files}
    return speaker_of, clips_of_files(speaker_of, tally, channel)


def _add(database: Database, heard: dict[str, Heard], speaker_of: dict[str, str], tally: Tally) -> Database:
    keys_of: dict[str, list[str]] = {}
    for key, recording in heard.items():
        keys_of.setdefault(recording.digest, []).append(key)
    added: dict[str, str] = {}
    voiceprints: dict[str, dict[str, Voiceprint]] = {}
    for digest, keys in keys_of.items():
        claims = {speaker_of[key]: key for key in keys}
        if (owner := database.recordings.get(digest)) is not None:
            claims = {owner: "a recording in the database"}
        # Nothing says whose it is, so none of them gets it, unless one already has.
        for key in keys:
            if rival := next((name for name in claims if name != speaker_of[key]), None):
                problem = f"{key} of '{speaker_of[key]}' is the same audio as {claims[rival]} of '{rival}'"
                tally.reject(key, InputError(f"{problem}; keep it for one speaker"))
                tally.done -= 1
        if owner is None and len(claims) == 1:
            added[digest] = speaker = speaker_of[keys[0]]
            for band, new in heard[keys[0]].voiceprints.items():
                sums = voiceprints.setdefault(band, {})
                sums[speaker] = sums[speaker] + new if speaker in sums else new
    tally.require_some()
    log.info("%d new recordings, %d already known", len(added), tally.done - len(added))
    return database.with_more(voiceprints, added)


def enroll(
    source: Path | str,
    database: Path | str,
    *,
    background: Path | str | None = None,
    channel: Channel = "auto",
    skip_bad: bool = False,
    threads: int = 1,
) -> Speakers:
    """Add a folder of speakers, or a Kaldi data directory, to a database, which is made if it is not there."""
    require_writable(database)
    speaker_of, clips = _clips(Path(source), channel, skip_bad)
    with naming(source):
        require_possible_names(speaker_of.values())
    old = read_database(database) if Path(database).exists() else None
    known = old.background if old else None
    model = read_background(background) if background or not known else known
    other_model = InputError(f"{database} has another background model; leave out --background, or use a new database")
    if known and not is_same_background(known, model):
        raise other_model

    def hear(_: str, clip: Clip) -> Heard:
        if not (recording := listen(model, clip)).voiceprints:
            raise InputError("it holds no speech; remove it")
        if old and recording.digest not in old.recordings and (digest := first_digest(clip)) in old.recordings:
            return replace(recording, digest=digest)
        return recording

    heard = dict(clips.map(hear, threads))
    with updating(database):  # read again, because another enrolment may have ended since
        before = read_database(database) if Path(database).exists() else Database.empty(model)
        if not is_same_background(before.background, model):
            raise other_model
        spellings = enrolled_spellings(set(speaker_of.values()), before.names, is_data_dir(Path(source)))
        speaker_of = {key: spellings[name] for key, name in speaker_of.items()}
        write_database(database, after := _add(before, heard, speaker_of, clips.tally))
    if left_out := sorted(set(speaker_of.values()) - set(after.names)):
        log.warning("not enrolled, since all their recordings were skipped: %s", some(left_out, 20))
    log.info("%s has %d speakers; %s", database, len(after.names), clips.tally)
    return Speakers(after)


def remove(database: Path | str, names: Iterable[str]) -> None:
    """Take speakers out, with all that was stored of them."""
    unwanted = {composed(name) for name in names}
    with updating(database):
        before = read_database(database)
        stored = {name for name in before.names if composed(name) in unwanted}
        if strangers := sorted(unwanted - {composed(name) for name in stored}):
            raise InputError(f"{database} has no speaker {some(strangers)}; see 'sid-speakers list'")
        write_database(database, before.without(stored))
