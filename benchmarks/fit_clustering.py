"""Fit the constants in speakertools/diarization/merging.py, on folders of WAV and RTTM files, and print them.

Use background speakers only.
"""

from pathlib import Path

import click

from speakertools.diarization.merging import TERMS
from speakertools.diarization.pipeline import Diarizer
from speakertools.encoders.builtin.encoder import BUILTIN
from speakertools.identify.audio import as_clip
from speakertools.identify.diarizing import make_diarizer
from speakertools.io.spool import Spool
from speakertools.io.tables.table import progress
from speakertools.parallel import forked_map
from speakertools.pipelines.turns import read_rttm
from speakertools.training.clustering import Labelled, fit_merging


def _labelled(diarizer: Diarizer, file: Path) -> Labelled | None:
    with Spool() as spool:
        evidence = diarizer.evidence(diarizer.sides(as_clip(file), spool))
    return Labelled.of(evidence, read_rttm(str(file.with_suffix(".rttm")))[file.stem]) if evidence else None


@click.command(help=__doc__)
@click.option("--encoder", default=BUILTIN, show_default=True)
@click.option("--nj", default=2, show_default=True)
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def main(encoder: str, nj: int, folders: tuple[Path, ...]) -> None:
    diarizer = make_diarizer(None, encoder, None, None, None, 1)
    files = [file.with_suffix(".wav") for folder in folders for file in sorted(folder.rglob("*.rttm"))]
    heard = forked_map(lambda file: _labelled(diarizer, file), files, nj)
    model = fit_merging([each for each in progress(heard, len(files), "recording") if each])
    for name, value in zip(("usual_length", *TERMS), (model.usual_length, *model.weights), strict=True):
        print(f"{name} {value:.2f}")


if __name__ == "__main__":
    main()
