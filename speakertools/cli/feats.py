from dataclasses import fields
from typing import Any

import click

from speakertools.cli import options
from speakertools.cli.command import Function, arguments, command, option, refuse_without, was_given
from speakertools.features import psf
from speakertools.features.mfcc import WINDOW_TYPES, MfccOptions
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import read_map
from speakertools.io.tables.writers import open_writer, write_text_table
from speakertools.pipelines.features import FRONT_ENDS, FeatureExtractor, FrameSteps, share_of_a_turn

_MFCC_OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "sample_frequency": ("Target rate in Hz.", {"low": 1000, "high": 768_000}),
    "frame_length": ("In ms.", {"low": 0, "high": 10_000}),
    "frame_shift": ("In ms.", {"low": 0, "high": 10_000}),
    "snip_edges": ("Whole frames only; false mirrors the ends.", {}),
    "dither": ("Added noise on the 16-bit scale, seeded by the key.", {"low": 0}),
    "remove_dc_offset": ("Remove each frame's mean.", {}),
    "preemphasis_coefficient": ("Share of the previous sample to subtract.", {"low": 0, "high": 1}),
    "window_type": ("", {"kind": WINDOW_TYPES}),
    "blackman_coeff": ("Constant of the Blackman window.", {}),
    "round_to_power_of_two": ("Pad frames for the FFT.", {}),
    "num_mel_bins": ("Triangular filters.", {"low": 3, "high": 1024}),
    "low_freq": ("In Hz.", {}),
    "high_freq": ("In Hz; 0 or less counts from Nyquist.", {}),
    "vtln_warp": ("Frequency warping factor.", {"low": 0.1}),
    "vtln_low": ("Lower knee of the warping, in Hz.", {}),
    "vtln_high": ("Upper knee; negative counts from Nyquist.", {}),
    "num_ceps": ("Cepstra, with c0.", {"low": 1}),
    "cepstral_lifter": ("Scaling of the cepstra; 0 is none.", {"low": 0}),
    "use_energy": ("Log energy in place of c0. With fbank: one more column, and only if given.", {}),
    "raw_energy": ("Energy before pre-emphasis and window.", {}),
    "energy_floor": ("Least energy, before the log.", {"low": 0}),
    "htk_compat": ("Put energy or c0 last.", {}),
}


def _mfcc_options(function: Function) -> Function:
    for field in reversed(fields(MfccOptions)):
        text, limits = _MFCC_OPTIONS[field.name]
        function = option(f"--{field.name.replace('_', '-')}", field.default, text, **limits)(function)
    # Found in Kaldi's config files, and without effect on its features too.
    for name in ("--debug-mel", "--max-feature-vectors", "--print-args", "--verbose"):
        function = click.option(name, hidden=True, expose_value=False)(function)
    return click.option("--output-format", type=click.Choice(["kaldi"]), hidden=True, expose_value=False)(function)


@command("sid-feats", "sid-feats --delta-order=1 --cmn --write-vad=ark:vad.ark scp:wav.scp ark,scp:feats.ark,feats.scp")
@option(
    "--front-end",
    "kaldi",
    "fbank stops at the log mel filters. psf is python_speech_features, with its own defaults.",
    FRONT_ENDS,
)
@options.clips
@options.cmn
@option("--subtract-mean", False, "Kaldi's name for --cmn.")
@option("--cmn-speech-only", False, "With --cmn, measure the mean on speech frames.")
@options.delta_order
@options.delta_window
@options.columns
@option("--drop-silence", False, "Keep only speech frames, as the last step.")
@option("--speech-detector", "energy", "none calls every frame speech.", ("energy", "none"))
@option("--write-vad", None, "Write the speech decisions for all frames.", metavar="W")
@option("--write-utt2dur", None, "Write durations in seconds, as text.", metavar="FILE")
@options.num_frames
@option("--min-duration", 0.0, "Skip shorter audio, in seconds.", low=0)
@option("--allow-downsample", True, "Resample audio above the target rate.")
@option("--allow-upsample", False, "Resample audio below it, whose upper band is then empty.")
@option("--vtln-map", None, "Warping factor of each utterance, or with --utt2spk of each speaker.", metavar="FILE")
@option("--utt2spk", None, "For --vtln-map.", metavar="FILE")
@_mfcc_options
@options.compress
@options.threads
@arguments("<wav-R>", "<feats-W>")
def main(
    clips: options.Clips,
    feats_w: str,
    front_end: str,
    cmn: bool,
    subtract_mean: bool,
    cmn_speech_only: bool,
    delta_order: int,
    delta_window: int,
    columns: list[range] | None,
    drop_silence: bool,
    speech_detector: str,
    write_vad: str | None,
    write_utt2dur: str | None,
    write_num_frames: str | None,
    min_duration: float,
    allow_downsample: bool,
    allow_upsample: bool,
    vtln_map: str | None,
    utt2spk: str | None,
    compress: bool,
    num_threads: int,
    **given: Any,
) -> Tally:
    """Compute MFCCs. With no options they match Kaldi's compute-mfcc-feats --dither=0.

    With --front-end=fbank they match compute-fbank-feats --dither=0.
    """
    if front_end == "psf":
        refuse_without("--front-end=kaldi", "vtln_map", *sorted(given.keys() - psf.SUPPORTED))
        given |= {name: value for name, value in psf.DEFAULTS.items() if not was_given(name)}
    if front_end == "fbank":
        refuse_without("cepstra", "num_ceps", "cepstral_lifter")
        given |= {"num_ceps": 1, "use_energy": was_given("use_energy") and given["use_energy"]}
    if not vtln_map:
        refuse_without("--vtln-map", "utt2spk")
    if cmn_speech_only and not (cmn or subtract_mean):
        refuse_without("--cmn", "cmn_speech_only")
    extract = FeatureExtractor(
        front_end,
        MfccOptions(**given),
        FrameSteps(cmn or subtract_mean, delta_order, delta_window, columns),
        speech_detector == "energy" and bool(drop_silence or write_vad or cmn_speech_only),
        cmn_speech_only,
        drop_silence,
        min_duration,
        allow_downsample,
        allow_upsample,
        read_map(vtln_map) if vtln_map else None,
        read_map(utt2spk) if utt2spk else None,
    )
    table = clips().map(
        lambda key, clip: (*extract(key, clip), clip.seconds if write_utt2dur else 0), num_threads, share_of_a_turn
    )
    durations = []
    with open_writer(feats_w, compress, write_num_frames) as write, open_writer(write_vad) as write_decisions:
        for key, (frames, speech, seconds) in table:
            write(key, frames)
            write_decisions(key, speech)
            durations.append(f"{key} {seconds:.7g}")
    if write_utt2dur:
        write_text_table(write_utt2dur, durations)
    return table.tally
