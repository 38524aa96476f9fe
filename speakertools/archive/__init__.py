"""An archive of recordings: add them, name each voice once, and find it everywhere.

archive = Archive("interviews.db")
archive.add("interviews")
archive.name("voice-1", "Ann")
print(archive.find("Ann", words="harbour"))
"""

from speakertools.archive.adding import Added
from speakertools.archive.archive import Archive
from speakertools.archive.search import Passage
from speakertools.archive.voices import VoiceSummary

__all__ = ["Added", "Archive", "Passage", "VoiceSummary"]
