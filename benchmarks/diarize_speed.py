"""The speed and error of sid-diarize beside sherpa-onnx and Senko, on one thread, on WAV and RTTM files."""

import os
import shlex
from pathlib import Path

import click
import soundfile

from benchmarks.timing import print_table, run
from speakertools.encoders.pretrained import CAMPPLUS, SEGMENTATION, models_folder, path_of
from speakertools.identify.parts import installed_encoders
from speakertools.pipelines.turns import Reference, diarization_rates, errors_by_recording, read_rttm, total_of

_COLLAR_SECONDS = 0.25


@click.command(help=__doc__)
@click.option("--data", envvar="DATA", required=True, type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--work", default="benchmarks/work/diarize", type=click.Path(path_type=Path), show_default=True)
@click.option("--senko", type=click.Path(exists=True, path_type=Path), help="The python of an environment with Senko.")
def main(data: Path, work: Path, senko: Path | None) -> None:
    os.environ["SID_MODELS"] = str(models_folder().absolute())
    peer = senko and senko.absolute()  # not resolved, since that would leave its environment
    work.mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    files = sorted(data.glob("*.wav"))
    reference = {file.stem: read_rttm(str(file.with_suffix(".rttm")))[file.stem] for file in files}
    scripts = {name: f"sid-diarize --encoder={name} {shlex.join(map(str, files))}" for name in installed_encoders()}
    if CAMPPLUS in scripts:
        counts = (len({turn.speaker for turn in turns}) for turns in reference.values())
        words = [
            path_of(CAMPPLUS),
            path_of(SEGMENTATION),
            *(word for pair in zip(files, counts, strict=True) for word in pair),
        ]
        scripts["sherpa-onnx, told the number"] = f"python -m benchmarks.sherpa diarize {shlex.join(map(str, words))}"
    if peer:
        scripts["Senko"] = shlex.join(map(str, [peer, "-m", "benchmarks.senko_peer", *files]))
    seconds, rows = sum(soundfile.info(file).duration for file in files), []
    for name, script in scripts.items():
        timing = run(f"{script} >found.rttm")
        error = diarization_rates(
            total_of(errors_by_recording(Reference(reference), read_rttm("found.rttm"), _COLLAR_SECONDS))
        )
        rows.append([name, error["der"], f"{seconds / timing.seconds:.1f}", f"{timing.megabytes:.0f}"])
    print_table(["System", "DER (%)", "Times real time", "MB"], rows)


if __name__ == "__main__":
    main()
