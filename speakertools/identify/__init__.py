"""The default system: enrol speakers from a few seconds each, and say who is speaking.

speakers = enroll("people", "speakers.h5")
print(speakers.identify("clip.wav").speaker)
"""

from speakertools.identify.decisions import NO_SPEECH, UNKNOWN, Answer
from speakertools.identify.enrolment import enroll, remove
from speakertools.identify.speakers import Speakers
from speakertools.identify.timeline import Turn

__all__ = ["NO_SPEECH", "UNKNOWN", "Answer", "Speakers", "Turn", "enroll", "remove"]
