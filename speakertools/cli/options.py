"""Options that several commands have."""

import os
from collections.abc import Callable

from speakertools.cli.command import Function, Parsed, as_one, option
from speakertools.errors import InputError
from speakertools.features.cutting import parse_columns
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.recordings import Clip, read_clips
from speakertools.io.tables.table import Table
from speakertools.io.tables.text import parse_float


def _parse_channel(text: str) -> Channel:
    if text in ("auto", "-1"):
        return "auto"
    if text == "mix":
        return "mix"
    if not text.isdecimal():
        raise InputError(f"'{text}' is not auto, mix or a number from 0")
    return int(text)


def _parse_priors(text: str) -> list[float]:
    priors = [parse_float(part, text) for part in text.split(",")]
    if not all(0 < prior < 1 for prior in priors):
        raise InputError(f"'{text}' holds a prior that is not between 0 and 1")
    return priors


def _parse_counts(text: str) -> list[int]:
    if not all(part.isdecimal() and int(part) for part in text.split(",")):
        raise InputError(f"'{text}' is not a list of whole numbers above 0")
    return list(map(int, text.split(",")))


def channel_option(what_auto_does: str) -> Callable[[Function], Function]:
    text = f"A number from 0, mix, or auto, which {what_auto_does}."
    return option("--channel", "auto", text, Parsed("channel", _parse_channel))


COUNTS = Parsed("list", _parse_counts)
PRIORS = Parsed("list", _parse_priors)
NUMBERS = Parsed("list", lambda text: [parse_float(part, text) for part in text.split(",")])

threads = option("--num-threads", 1, "Threads. They do not change the result.", low=1, high=256)
seed = option("--seed", 0, "Seed of the random choices.")
compress = option("--compress", False, "Write compressed matrices, as Kaldi's copy-feats does.")
num_frames = option("--write-num-frames", None, "Write utt2num_frames, as text.", metavar="FILE")
columns = option("--columns", None, "Keep these columns, counted from 0: 1-12,14-23.", Parsed("list", parse_columns))
delta_order = option("--delta-order", 0, "Append deltas up to this order.", high=4)
delta_window = option("--delta-window", 2, "Frames on each side of a delta.", low=1, high=50)
cmn = option("--cmn", False, "Remove each utterance's mean, before the deltas.")
vad = option("--vad", None, "Speech decisions, 0 or 1 per frame. Other frames are dropped.", metavar="R")
frame_shift = option("--frame-shift", 10.0, "Time between frames, in ms.", low=0.01)
segments = option("--segments", None, "Kaldi segments file. The output then has its keys.", metavar="FILE")
channel = channel_option("refuses channels that may be different people")
clips = as_one(
    "clips", lambda wav_r, segments, channel: lambda: read_clips(wav_r, segments, channel), segments, channel
)
Clips = Callable[[], Table[Clip]]  # to be called once the other options are checked
ali = option("--ali", None, "Alignments from sid-align. Without them, the features are decoded here.", metavar="R")
background = option("--background", None, "A model from sid-background. It implies builtin.", metavar="FILE")
_encoder = option(
    "--encoder",
    None,
    "builtin, campplus or an ONNX file.  [default: a database's own, or campplus if it is installed, or builtin]",
    metavar="NAME",
)
detector = option("--detector", None, "A speech detector from sid-vad-train.  [default: the package's]", metavar="FILE")
trials = option(
    "--trials", None, "Score only these pairs, in Kaldi's or VoxCeleb's form. Labels are not used.", metavar="FILE"
)
trained_backend = option(
    "--backend", None, "A back end from sid-backend-train, in place of the encoder's own.", metavar="FILE"
)
skip_bad = option("--skip-bad", False, "Skip recordings that cannot be used, and name each.")


def _set_precision(precision: str | None, encoder: str | None) -> str | None:
    if precision:
        os.environ["SID_PRECISION"] = precision
    return encoder


_precision = option(
    "--precision",
    None,
    "auto runs our networks in 8 bits, where that is faster.  [default: $SID_PRECISION, or auto]",
    ("auto", "float"),
)
encoder = as_one("encoder", _set_precision, _encoder, _precision)


def system(function: Function) -> Function:
    """The options that choose an encoder and its back end."""
    return encoder(trained_backend(background(function)))


def _folder_of(name: str, what: str) -> Callable[[Function], Function]:
    return option(f"--{name}", None, f"A folder of {what}, used beside generated ones.", metavar="DIR")


sounds = as_one(
    "sounds",
    lambda noise, music, rooms: (noise, music, rooms),
    _folder_of("noise", "noises"),
    _folder_of("music", "music without singing"),
    _folder_of("rooms", "room impulse responses"),
)
SoundFolders = tuple[str | None, str | None, str | None]
