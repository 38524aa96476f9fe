from typing import Any

from speakertools.cli import options
from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.identify import enroll


@command("sid-enroll", "sid-enroll people speakers.h5")
@option("--sync", False, "Also remove and move recordings, until the database matches the source.")
@option("--force", False, "Sync even if most recordings would go, or all of a speaker's would be replaced.")
@option("--dry-run", False, "List what would be added, moved and removed, and change nothing.")
@option("--one-voice", False, "Trust that each recording holds one voice, and do not look for others.")
@option(
    "--labels",
    None,
    "RTTM or Audacity labels. The source is then a long recording, or a folder of them.",
    metavar="FILE",
)
@options.system
@options.detector
@options.channel_option("refuses channels that may be different people. With --labels it finds each speaker's own")
@options.skip_bad
@options.threads
@arguments("<source>", "<speakers.h5>")
def main(source: str, speakers_h5: str, num_threads: int, **settings: Any) -> None:
    """Add speakers to a database, which is made if it is not there.

    The source is a Kaldi data directory, or a folder with a subfolder of recordings under each speaker's name.
    Run it again to add speakers or recordings; audio that is already enrolled is not counted twice.

    Of a recording with several voices, the one that has three quarters of the speech is enrolled. If none has, it is an
    error. What labels enrolled is replaced only by --sync with other labels of the same recording.
    """
    if not settings["sync"]:
        refuse_without("--sync", "force")
    enroll(source, speakers_h5, threads=num_threads, **settings)  # whose parameters have the options' names
