"""Add speakers and recordings to a database, and take speakers out."""

import logging
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from speakertools.errors import InputError, some
from speakertools.identify.background import is_same_background, read_background
from speakertools.identify.database import Database, read_database, write_database
from speakertools.identify.decisions import NO_SPEECH, UNKNOWN
from speakertools.identify.listening import Heard, listen
from speakertools.identify.model import Voiceprint
from speakertools.identify.speakers import Speakers
from speakertools.io.atomic import updating
from speakertools.io.audio.file import Channel
from speakertools.io.data.datadir import clips_in
from speakertools.io.data.folders import speaker_files
from speakertools.io.data.recordings import Clip, clips_of_files
from speakertools.io.data.sources import is_data_dir, read_data_dir
from speakertools.io.tables.table import Table, Tally

log = logging.getLogger(__name__)


def _clips(source: Path, channel: Channel, skip_bad: bool) -> tuple[dict[str, str], Table[Clip]]:
    """Each recording's speaker, and its audio. A folder's speakers keep their names exactly."""
    if is_data_dir(source):
        data = read_data_dir(source)
        return data.utt2spk, clips_in(data, Tally(str(source), skip_bad), channel)
    speaker_of = {str(file): name for name, files in speaker_files(source).items() for file in files}
    return speaker_of, clips_of_files(speaker_of, skip_bad, channel)


def _add(database: Database, heard: dict[str, Heard], speaker_of: dict[str, str]) -> Database:
    owners, first_keys = dict(database.recordings), dict[str, str]()
    voiceprints: dict[str, dict[str, Voiceprint]] = {}
    for key, recording in heard.items():
        speaker = speaker_of[key]
        if (owner := owners.get(recording.digest)) is None:
            owners[recording.digest], first_keys[recording.digest] = speaker, key
            for band, new in recording.voiceprints.items():
                sums = voiceprints.setdefault(band, {})
                sums[speaker] = sums[speaker] + new if speaker in sums else new
        elif owner != speaker:
            twin = first_keys.get(recording.digest, "a recording in the database")
            raise InputError(f"{key} of '{speaker}' is the same audio as {twin} of '{owner}'; keep it for one speaker")
    log.info("%d new recordings, %d already known", len(first_keys), len(heard) - len(first_keys))
    return database.with_more(voiceprints, owners)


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
    speaker_of, clips = _clips(Path(source), channel, skip_bad)
    if reserved := [name for name in sorted(set(speaker_of.values())) if name.lower() in (UNKNOWN, NO_SPEECH)]:
        raise InputError(f"{source}: '{reserved[0]}' is an answer, so it cannot be a speaker's name; rename or move it")
    known = read_database(database).background if Path(database).exists() else None
    model = read_background(background) if background or not known else known
    other_model = InputError(f"{database} has another background model; leave out --background, or use a new database")
    if known and not is_same_background(known, model):
        raise other_model

    def hear(_: str, clip: Clip) -> Heard:
        if not (recording := listen(model, clip)).voiceprints:
            raise InputError("it holds no speech; remove it")
        return recording

    heard = dict(clips.map(hear, threads))
    with updating(database):  # read again, because another enrolment may have ended since
        before = read_database(database) if Path(database).exists() else Database.empty(model)
        if not is_same_background(before.background, model):
            raise other_model
        write_database(database, after := _add(before, heard, speaker_of))
    if left_out := sorted(set(speaker_of.values()) - set(after.names)):
        log.warning("not enrolled, since all their recordings were skipped: %s", some(left_out, 20))
    log.info("%s has %d speakers; done %d, failed %d", database, len(after.names), len(heard), clips.tally.failed)
    return Speakers(after)


def remove(database: Path | str, names: Iterable[str]) -> None:
    """Take speakers out, with all that was stored of them."""
    unwanted = {unicodedata.normalize("NFC", name) for name in names}
    with updating(database):
        before = read_database(database)
        stored = {name for name in before.names if unicodedata.normalize("NFC", name) in unwanted}
        if strangers := sorted(unwanted - {unicodedata.normalize("NFC", name) for name in stored}):
            raise InputError(f"{database} has no speaker {some(strangers)}; see 'sid-speakers list'")
        write_database(database, before.without(stored))
