"""Senko and nothing else, on one thread: python -m benchmarks.senko_peer FILE... It takes WAV at 16 kHz."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path


def main(files: list[str]) -> None:
    if hasattr(os, "sched_setaffinity"):  # its filterbank and its clustering start threads of their own
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    os.environ["NUMBA_NUM_THREADS"] = "1"
    import senko
    import torch

    torch.set_num_threads(1)
    diarizer = senko.Diarizer(device="cpu", warmup=False, quiet=True)
    for file in files:
        with redirect_stdout(sys.stderr):
            result = diarizer.diarize(file, generate_colors=False)
        for turn in result["merged_segments"] if result else ():
            times = f"{turn['start']:.3f} {turn['end'] - turn['start']:.3f}"
            print(f"SPEAKER {Path(file).stem} 1 {times} <NA> <NA> {turn['speaker']} <NA> <NA>")


if __name__ == "__main__":
    main(sys.argv[1:])
