"""sid-enroll"""

from speakertools.cli import options
from speakertools.cli.command import arguments, command, option
from speakertools.identify import enroll
from speakertools.io.audio.decoder import Channel


@command("sid-enroll", "sid-enroll people speakers.h5")
@option("--sync", False, "Also remove and move recordings, until the database matches. With --labels, only theirs.")
@option(
    "--labels",
    None,
    "RTTM or Audacity labels. The source is then a long recording, or a folder of them.",
    metavar="FILE",
)
@options.system
@options.detector
@options.channel
@options.skip_bad
@options.threads
@arguments("<source>", "<speakers.h5>")
def main(
    source: str,
    speakers_h5: str,
    sync: bool,
    labels: str | None,
    encoder: str | None,
    backend: str | None,
    background: str | None,
    detector: str | None,
    channel: Channel,
    skip_bad: bool,
    num_threads: int,
) -> None:
    """Add speakers to a database, which is made if it is not there.

    The source is a Kaldi data directory, or a folder with a subfolder of recordings under each speaker's name.
    Run it again to add speakers or recordings; audio that is already enrolled is not counted twice.
    """
    enroll(
        source,
        speakers_h5,
        labels=labels,
        sync=sync,
        encoder=encoder,
        backend=backend,
        background=background,
        detector=detector,
        channel=channel,
        skip_bad=skip_bad,
        threads=num_threads,
    )
