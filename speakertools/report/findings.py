"""The two sentences that open a report, from whichever tables it has."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from speakertools.io.tables.tsv import read_tsv
from speakertools.report.tables import Rows

_SENTENCES = 2


def _per_cent(row: dict[str, str], column: str) -> str:
    return f"{float(row[column]):.1f}%"


def _gain(row: dict[str, str], column: str) -> str:
    """With whether its interval includes 0."""
    if not row[column]:
        return "which leaves nothing to gain"
    value, low, high = (float(row[column + end]) for end in ("", "_low", "_high"))
    caveat = ", a difference within noise" if low <= 0 <= high else ""
    return f"so the joint system makes {abs(value):.0f}% {'fewer' if value >= 0 else 'more'} errors{caveat}"


def _shortest(rows: Rows) -> dict[str, str]:
    return min(rows, key=lambda row: float(row["enroll_s"]))


def _improved(rows: Rows) -> Iterator[str]:
    row = _shortest(rows)
    yield (
        f"With {row['enroll_s']} s of enrolment, whitened EMCs joined with MFCCs have an error of "
        f"{_per_cent(row, 'joint_error')} and the paper's MFCC baseline {_per_cent(row, 'mfcc_error')}, "
        f"{_gain(row, 'reduction')}."
    )
    yield f"The best MFCC baseline has {_per_cent(row, 'best_mfcc_error')}, {_gain(row, 'reduction_from_best')}."


def _joint(rows: Rows) -> Iterator[str]:
    row = _shortest(rows)
    yield (
        f"With {row['enroll_s']} s of enrolment and cross-validated settings, EMCs joined with MFCCs have an error of "
        f"{_per_cent(row, 'cv_joint_error')} and the paper's MFCC baseline {_per_cent(row, 'cv_mfcc_error')}, "
        f"{_gain(row, 'cv_reduction')}."
    )
    yield f"EMCs alone have an error of {_per_cent(row, 'cv_emc_error')}."


def _sizes(features: str) -> Callable[[Rows], Iterator[str]]:
    def say(rows: Rows) -> Iterator[str]:
        row = _shortest(rows)
        error = _per_cent(row, "cv_error")
        yield f"With {row['enroll_s']} s of enrolment, {features} models have a cross-validated error of {error}."

    return say


def _mllr(rows: Rows) -> Iterator[str]:
    alike = [row for row in rows if row["test_s"] == rows[0]["test_s"]]
    parts = (
        f"{_per_cent(row, 'accuracy')} "
        + (f"when adapting every {row['period_s']} s" if row["period_s"] != "0" else "without MLLR")
        for row in alike
    )
    yield f"On tests of {rows[0]['test_s']} s, the accuracy is {', '.join(parts)}."


def _lda(rows: Rows) -> Iterator[str]:
    plain, *spliced = (row for row in rows if row["num_gauss"] == rows[-1]["num_gauss"])
    best = max(spliced, key=lambda row: float(row["accuracy"]))
    yield (
        f"With {plain['num_gauss']} Gaussians, the accuracy is {_per_cent(plain, 'accuracy')} without LDA, and at best "
        f"{_per_cent(best, 'accuracy')} with the paper's LDA."
    )


def _extensions(rows: Rows) -> Iterator[str]:
    best = max(rows, key=lambda row: float(row["accuracy"]))
    yield f"The paper's baseline has an accuracy of {_per_cent(rows[0], 'accuracy')}."
    yield f"The best system, {best['system']}, has {_per_cent(best, 'accuracy')}."


def _lowest(column: str, words: str) -> Callable[[Rows], Iterator[str]]:
    def say(rows: Rows) -> Iterator[str]:
        best = min(rows, key=lambda row: float(row[column]))
        yield f"The lowest {words} is {float(best[column]):.3g}%, by the system '{best['system']}'."

    return say


# Each table with a column that its sentences need, the most telling first.
_FINDINGS: list[tuple[str, str, Callable[[Rows], Iterator[str]]]] = [
    ("improved", "reduction_from_best", _improved),
    ("joint", "cv_reduction", _joint),
    ("mfcc", "cv_error", _sizes("MFCC")),
    ("emc", "cv_error", _sizes("EMC")),
    ("mllr", "accuracy", _mllr),
    ("lda", "accuracy", _lda),
    ("extensions", "accuracy", _extensions),
    ("verification", "eer", _lowest("eer", "equal error rate")),
    ("diarization", "der", _lowest("der", "diarization error rate")),
]


def findings(folder: Path) -> list[str]:
    def sentences() -> Iterator[str]:
        for name, column, say in _FINDINGS:
            if (path := folder / f"{name}.tsv").exists() and column in (rows := read_tsv(path))[0]:
                yield from say(rows)

    return list(islice(sentences(), _SENTENCES))
