"""From audio to features, and from features to other features."""

from dataclasses import dataclass, replace

import numpy as np

from speakertools.arrays import Floats, Mask
from speakertools.errors import InputError, LeftOut
from speakertools.features import psf
from speakertools.features.context import add_deltas, spliced_blocks
from speakertools.features.cutting import remove_mean, select_columns
from speakertools.features.mfcc import MfccOptions, compute_fbank, compute_mfcc
from speakertools.io.data.recordings import Clip
from speakertools.io.tables.text import Map, parse_float
from speakertools.models.gmm import Scaling
from speakertools.transforms.lda import apply_transform
from speakertools.transforms.vector import unit
from speakertools.vad.energy import detect_speech, no_speech

FRONT_ENDS = ("kaldi", "fbank", "psf")
_TURN_BYTES, _TURN_FILES = 1 << 23, 32  # that a thread takes at a time, at most


def share_of_a_turn(clip: Clip) -> float:
    return max(1 / _TURN_FILES, clip.audio.window.size / _TURN_BYTES if clip.audio.window else 1)


@dataclass(frozen=True)
class FrameSteps:
    """Each step that is asked for, in this order."""

    cmn: bool = False
    delta_order: int = 0
    delta_window: int = 2
    columns: list[range] | None = None
    scaling: Scaling | None = None
    context: int = 0
    matrix: Floats | None = None
    unit_length: bool = False

    def __call__(self, frames: Floats, measured: Mask | None = None) -> Floats:
        """The mean is that of the `measured` frames, or of all."""
        frames = remove_mean(frames, measured) if self.cmn else frames
        frames = select_columns(add_deltas(frames, self.delta_order, self.delta_window), self.columns)
        frames = self.scaling.standardise(frames) if self.scaling else frames
        if self.context or self.matrix is not None:
            blocks = spliced_blocks(frames, self.context)
            frames = np.vstack([each if self.matrix is None else apply_transform(each, self.matrix) for each in blocks])
        return unit(frames) if self.unit_length else frames


@dataclass(frozen=True)
class FeatureExtractor:
    front_end: str
    options: MfccOptions
    steps: FrameSteps
    detects_speech: bool = False  # by energy; otherwise every frame is speech
    cmn_speech_only: bool = False
    drop_silence: bool = False
    min_duration: float = 0  # seconds
    allow_downsample: bool = True
    allow_upsample: bool = False
    warps: Map[str] | None = None  # by key, or with `utt2spk` by speaker
    utt2spk: Map[str] | None = None

    def _check_rate(self, clip: Clip, rate: int) -> None:
        found = f"{clip.audio.name} is at {clip.audio.rate} Hz, not {rate} Hz"
        if clip.audio.rate < rate and not self.allow_upsample:
            raise InputError(
                f"{found}, so it lacks the upper band; use --sample-frequency={clip.audio.rate} for all files"
            )
        if clip.audio.rate > rate and not self.allow_downsample:
            raise InputError(f"{found}; give --allow-downsample=true")

    def __call__(self, key: str, clip: Clip) -> tuple[Floats, Floats]:
        """The features, and 0 or 1 for each frame before any is dropped."""
        options, rate = self.options, round(self.options.sample_frequency)
        self._check_rate(clip, rate)
        if self.min_duration and clip.seconds < self.min_duration:
            raise LeftOut(f"it lasts {clip.seconds:.2f} s, less than --min-duration")
        if self.warps:
            warp = self.warps[self.utt2spk[key] if self.utt2spk else key]
            options = replace(options, vtln_warp=parse_float(warp, self.warps.name))
        if self.front_end == "psf":
            frames, log_energy = psf.compute_psf_mfcc(clip.blocks(rate), options)
        else:
            frames, log_energy = (compute_fbank if self.front_end == "fbank" else compute_mfcc)(
                clip.blocks(rate), options, key
            )
        speech = detect_speech(log_energy) if self.detects_speech else np.ones(len(frames), bool)
        frames = self.steps(frames, speech if self.cmn_speech_only else None)
        if self.drop_silence and not speech.any():
            raise no_speech()
        return frames[speech] if self.drop_silence else frames, speech.astype(np.float32)
