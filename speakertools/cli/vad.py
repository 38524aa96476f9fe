from speakertools.cli import options
from speakertools.cli.command import arguments, command, log, option
from speakertools.io.tables.streams import marking_failure, open_output
from speakertools.io.tables.table import Tally
from speakertools.io.tables.writers import open_writer
from speakertools.pipelines.embedding import as_decisions, as_segments, detect
from speakertools.store.detector import read_detector


@command("sid-vad", "sid-vad --write-vad=ark:speech.ark scp:wav.scp speech_segments")
@options.detector
@option("--write-vad", None, "Also write 0 or 1 for each frame of 25 ms, every 10 ms, as in vad.scp.", metavar="W")
@options.clips
@options.threads
@arguments("<wav-R>", "<speech-segments>")
def main(
    clips: options.Clips, speech_segments: str, detector: str | None, write_vad: str | None, num_threads: int
) -> Tally:
    """Find the speech, and write it as a Kaldi segments file, or to '-'. Tones, music and noise are no speech."""
    network = read_detector(detector)
    table = clips().map(lambda _, clip: (clip, *detect(clip, network)), num_threads)
    with (
        open_output(speech_segments) as stream,
        marking_failure(stream, speech_segments),
        open_writer(write_vad) as write,
    ):
        for key, (clip, spans, samples) in table:
            stream.writelines(
                f"{name} {' '.join(each.fields())}\n".encode() for name, each in as_segments(key, clip, spans)
            )
            write(key, as_decisions(spans, samples))
            if not len(spans):
                log.info("%s holds no speech", key)
    return table.tally
