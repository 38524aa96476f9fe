from speakertools.cli import options
from speakertools.cli.command import arguments, command, option
from speakertools.io.audio.decoder import RATES, Channel
from speakertools.io.audio.file import AudioFile
from speakertools.io.audio.wav import write_wav


@command("sid-wav", "sid-wav --sample-frequency=8000 clip.wav >narrow.wav")
@options.channel
@option("--sample-frequency", None, "In Hz.  [default: the recording's]", int, RATES[0], RATES[-1])
@arguments("<recording>")
def main(recording: str, channel: Channel, sample_frequency: int | None) -> None:
    """Print one channel of any recording as 16-bit WAV, so that Kaldi's programs can read it through a wav.scp pipe.

    <recording> is a value of a wav.scp, or '-'.
    """
    audio = AudioFile(recording)
    rate = sample_frequency or audio.rate
    write_wav("-", audio.blocks(channel, rate), rate)
