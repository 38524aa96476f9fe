"""sid-enroll"""

from speakertools.cli import options
from speakertools.cli.command import arguments, command, option
from speakertools.identify import enroll
from speakertools.io.audio.file import Channel


@command("sid-enroll", "sid-enroll people speakers.h5")
@options.encoder
@option("--backend", None, "A back end from sid-backend-train, in place of the encoder's own.", metavar="FILE")
@options.background
@options.detector
@options.channel
@options.skip_bad
@options.threads
@arguments("<folder-of-speakers|data-dir>", "<speakers.h5>")
def main(
    folder_of_speakers_data_dir: str,
    speakers_h5: str,
    encoder: str | None,
    backend: str | None,
    background: str | None,
    detector: str | None,
    channel: Channel,
    skip_bad: bool,
    num_threads: int,
) -> None:
    """Add speakers to a database, which is made if it is not there.

    The folder has one subfolder per speaker, with that speaker's name and recordings.
    Run it again to add speakers or recordings; audio that is already enrolled is not counted twice.
    """
    source = folder_of_speakers_data_dir
    enroll(
        source,
        speakers_h5,
        encoder=encoder,
        backend=backend,
        background=background,
        detector=detector,
        channel=channel,
        skip_bad=skip_bad,
        threads=num_threads,
    )
