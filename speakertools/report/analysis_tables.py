"""The eigen-MLLR paper's analyses: cost, F-ratios and the eigenspace."""

import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np

from speakertools.arrays import Floats
from speakertools.io.data.sources import read_data_dir
from speakertools.io.tables.readers import read_table
from speakertools.io.tables.text import read_map
from speakertools.models.align import Utterance, aligner_for
from speakertools.models.hmm import gaussians_of
from speakertools.models.scoring import GmmBank
from speakertools.report import paper
from speakertools.report.systems import System, job_files
from speakertools.report.tables import Row
from speakertools.store.eigenspace import read_eigenspace
from speakertools.store.models import read_gmms, read_model
from speakertools.transforms.emc import EmcExtractor

_TIMED_WINDOWS = 100


def _milliseconds_per_window(work: Callable[[], object], windows: list[Floats]) -> float:
    """The median of three runs."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return round(1000 * float(np.median(times)) / len(windows), 3)


def _scoring_cost(name: str, system: System, size: int) -> Row:
    files = job_files(system.path / "models", f"{max(system.cells)}-{size}.*.ark")
    bank = GmmBank([gmm for file in files for gmm in read_gmms(f"ark:{file}").values()])
    windows = list(islice(system.windows(), _TIMED_WINDOWS))
    paper_parameters, paper_operations = paper.PARAMETERS_AND_OPERATIONS.get((name, size), (None, None))
    return {
        "work": f"{name} scoring",
        "dim": system.dim,
        "num_gauss": size,
        "parameters": (2 * system.dim + 1) * size,  # section 4.2
        "operations": 3 * system.dim * size,
        "paper_parameters": paper_parameters,
        "paper_operations": paper_operations,
        "ms_per_trial": _milliseconds_per_window(lambda: list(map(bank.mean_scores, windows)), windows),
    }


def cost_table(mfcc: System, emc: System, model_name: str, eigen_name: str) -> list[Row]:
    """Scoring against all speakers, and the two steps that EMCs need first, which the paper leaves out."""
    rows = [
        _scoring_cost(name, system, size)
        for name, system in (("MFCC", mfcc), ("EMC", emc))
        for size in system.cells[max(system.cells)]
    ]
    model = read_model(model_name)
    gmm, aligner = gaussians_of(model), aligner_for(model)
    extract = EmcExtractor(gmm, read_eigenspace(eigen_name, gmm, emc.dim))
    windows = list(islice(mfcc.windows(), _TIMED_WINDOWS))
    utterances = [Utterance(frames) for frames in windows]
    alignments = [np.asarray(each) for each in aligner.gaussians(utterances)]
    aligning = _milliseconds_per_window(lambda: aligner.gaussians(utterances), windows)
    extracting = _milliseconds_per_window(lambda: list(map(extract, windows, alignments)), windows)
    rows.append(
        {"work": "alignment (once for all speakers)", "dim": gmm.dim, "num_gauss": gmm.size, "ms_per_trial": aligning}
    )
    rows.append({"work": "equation 3 (once for all speakers)", "dim": emc.dim, "ms_per_trial": extracting})
    return rows


def fratio_tables(folder: Path, cmn: bool) -> dict[str, list[Row]]:
    """Removing each utterance's mean forces the speakers' MFCC means together, so MFCCs are shown both ways."""
    summary: list[Row] = []
    points: list[Row] = []
    for features, removed, file in (("MFCC", True, "mfcc-true"), ("MFCC", False, "mfcc-false"), ("EMC", cmn, "emc")):
        ratios = np.array(list(read_map(folder / file).values()), float)
        kind = {"features": features, "utterance_mean": "removed" if removed else "kept"}
        spread = {"mean": float(ratios.mean()), "min": float(ratios.min()), "max": float(ratios.max())}
        summary.append({**kind, **spread, "paper_mean": paper.MEAN_F_RATIO[features]})
        points += [{**kind, "dimension": index, "f_ratio": ratio} for index, ratio in enumerate(ratios.tolist(), 1)]
    return {"fratio": summary, "fratio-by-dimension": points}


def eigenspace_tables(folder: Path, background: Path) -> dict[str, list[Row]]:
    data = read_data_dir(background, locate=False)
    speaker_of = {session: data.utt2spk[key] for key, session in data.tables.get("utt2session", data.utt2spk).items()}
    eigenvalues = read_eigenspace(str(folder / "eigen.h5")).eigenvalues.tolist()
    places = (
        (key, [*vector.tolist(), 0.0]) for key, vector in read_table(f"ark:{folder / 'coordinates.ark'}", "vector")
    )
    return {
        "eigenvalues": [{"direction": index, "eigenvalue": value} for index, value in enumerate(eigenvalues, 1)],
        "eigen-speakers": [
            {
                "transform": key,
                "sex": data.spk2gender.get(speaker_of[key], "unknown"),
                "first": place[0],
                "second": place[1],
            }
            for key, place in places
        ],
    }
