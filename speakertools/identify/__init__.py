"""The default system: enrol speakers from a few seconds each, and say who is speaking.

speakers = enroll("people", "speakers.h5")
print(speakers.identify("clip.wav").speaker)
"""

from speakertools.backend.decisions import NO_SPEECH, UNKNOWN, Answer
from speakertools.identify.checking import Fit
from speakertools.identify.comparing import Verdict, cluster, verify
from speakertools.identify.diarizing import diarize
from speakertools.identify.enrolment import enroll
from speakertools.identify.finding import Match, find
from speakertools.identify.speakers import Speakers
from speakertools.identify.transcribing import label_transcript, readable_transcript, write_page
from speakertools.identify.upkeep import merge, merge_databases, recordings, remove, remove_recordings, rename
from speakertools.io.data.turns import Turn, talk_times

__all__ = [
    "NO_SPEECH",
    "UNKNOWN",
    "Answer",
    "Fit",
    "Match",
    "Speakers",
    "Turn",
    "Verdict",
    "cluster",
    "diarize",
    "enroll",
    "find",
    "label_transcript",
    "merge",
    "merge_databases",
    "readable_transcript",
    "recordings",
    "remove",
    "remove_recordings",
    "rename",
    "talk_times",
    "verify",
    "write_page",
]
