"""Whole processes side by side with Kaldi and other peers, on the same input, with a check that the answers agree."""

import os
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import click

import speakertools.cli  # noqa: F401  # one BLAS thread for the bare limits, so it comes before numpy

# isort: split
import numpy as np

from benchmarks import inputs
from benchmarks.timing import both, median, medians, print_table, run
from speakertools.arrays import Array
from speakertools.io.data.scores import read_scores
from speakertools.io.tables.readers import read_table
from speakertools.models.gmm import Gmm
from speakertools.models.hmm import PhoneHmm, gaussians_of
from speakertools.models.scoring import GmmBank
from speakertools.store.models import read_gmm, read_gmms, read_model
from speakertools.transforms.mllr import extend

_FRAMES = inputs.HOURS * 360_000
_UBM_ITERATIONS = 10


def _load(name: str) -> dict[str, Array]:
    return dict(read_table(f"ark:{name}", "any"))


def _require(agree: object, finding: str) -> str:
    if not agree:
        raise SystemExit(f"the answers differ: {finding}")
    return finding


def _seconds(work: Callable[[], object], times: float) -> float:
    work()
    start = time.perf_counter()
    for _ in range(200):
        work()
    return (time.perf_counter() - start) / 200 * times


def _products(frames: int, gaussians: int, dim: int, count: int = 1) -> float:
    """The time of the bare float32 products, in blocks of 256 frames."""
    table, block = np.ones((gaussians, 2 * dim + 1), np.float32), np.ones((2 * dim + 1, 256), np.float32)
    out = table @ block
    return _seconds(lambda: np.matmul(table, block, out=out), count * frames / 256)


def _transforms() -> float:
    block = np.ones((256, 512), np.float32)
    return _seconds(lambda: np.fft.rfft(block, norm="forward"), _FRAMES / 256)


def _check_mfcc() -> str:
    ours, theirs = _load("ours.ark"), _load("kaldi.ark")
    gap = max(np.abs(ours[key] - theirs[key]).max() for key in theirs)
    return _require(gap < 2e-2, f"largest difference {gap:.1e}")


def _compare_fits(table: dict[str, Array], kaldi: Callable[[str], str]) -> str:
    def fit(models: dict[str, Gmm]) -> float:
        return float(np.mean([GmmBank([models[key]]).mean_scores(frames) for key, frames in table.items()]))

    ours, peer = fit(read_gmms("ark:ours.ark")), fit(read_gmms("ark:peer.ark"))
    theirs = fit({key: read_gmm(kaldi(key)) for key in table})
    return _require(abs(ours - theirs) < 0.3, f"log-likelihood {ours:.2f}; Kaldi {theirs:.2f}, peer {peer:.2f}")


def _check_scores() -> str:
    scores, peer = read_scores("ours.txt"), _load("peer.ark")
    ours = scores.matrix(scores.tests, scores.models).T
    theirs = np.array([[likes.mean() for likes in _load(f"likes/{model}").values()] for model in scores.models])
    gap = max(np.abs(ours - theirs).max(), np.abs(ours - np.array(list(peer.values()))).max())
    return _require(gap < 1e-3, f"largest difference {gap:.1e}")


def _check_alignment() -> str:
    run("ali-to-pdf final.mdl ark:kaldi.ali ark:kaldi.ark; ali-to-post ark:kaldi.ali ark,scp:post.ark,post.scp")
    hmm, ours, theirs = read_model("si.h5"), _load("ours.ark"), _load("kaldi.ark")
    assert isinstance(hmm, PhoneHmm)
    same = np.concatenate([np.searchsorted(hmm.offsets, ours[key], "right") - 1 == theirs[key] for key in theirs])
    return _require(same.mean() > 0.97, f"same state on {same.mean():.1%} of frames")


def _check_mllr() -> str:
    """Kaldi shares a frame among its state's Gaussians, where we give it to the best one."""
    gmm = gaussians_of(read_model("si.h5"))
    ours = np.array(list(_load("ours.ark").values()))
    blocks = Path("kaldi.txt").read_text().split("<XFORM>")[1:]
    theirs = np.array([block.partition("[")[2].partition("]")[0].split() for block in blocks], float).reshape(
        ours.shape
    )
    moves = [((each @ extend(gmm.means).T - gmm.means.T) / gmm.variances.T**0.5).ravel() for each in (ours, theirs)]
    correlation = np.corrcoef(moves)[0, 1]
    return _require(correlation > 0.97, f"moves of the means correlate at {correlation:.3f}")


@dataclass(frozen=True)
class Case:
    name: str
    ours: str  # THREADS is replaced
    kaldi: str
    kaldi_on_two: str
    peer: str | None
    limit: Callable[[], float] | None
    check: Callable[[], str]
    ours_as_jobs: str | None = None  # on two cores as Kaldi is run, where that is faster than two threads


_EACH_SPEAKER = "cut -d' ' -f1 speakers.scp | xargs -P {jobs} -I KEY {command}"
_TRAIN = (
    "gmm-global-init-from-feats --num-gauss=32 --num-gauss-init=32 --num-iters=20 "
    "--num-threads=1 scp:KEY.scp trained/KEY"
)
_SCORE = "gmm-global-get-frame-likes models/KEY ark:tests.ark ark:likes/KEY"
_UBM = (
    f"gmm-global-init-from-feats --num-gauss=512 --num-gauss-init=512 --num-iters={_UBM_ITERATIONS} --num-frames=200000"
)
_ALIGN = (
    "gmm-align-compiled --transition-scale=1 --acoustic-scale=0.1 --self-loop-scale=0.1 "
    "--beam=10 --retry-beam=40 final.mdl"
)
_MLLR = "gmm-est-regtree-mllr --mllr-use-regtree=false --mllr-min-count=1"
_PEER = "python -m benchmarks.peers"
CASES = [
    Case(
        "MFCCs of 2 hours of WAV",
        "sid-feats THREADS scp:data/wav.scp ark:ours.ark",
        "compute-mfcc-feats --dither=0 scp:data/wav.scp ark:kaldi.ark",
        both("compute-mfcc-feats --dither=0 scp:split/JOB/wav.scp ark:half.JOB"),
        f"{_PEER} mfcc",
        _transforms,
        _check_mfcc,
        both("sid-feats scp:split/JOB/wav.scp ark:ours.JOB"),
    ),
    Case(
        "60 GMMs of 32, 1,000 frames each, 20 iterations",
        "sid-gmm-train THREADS --per-key --num-gauss=32 --num-iters=20 ark:speakers.ark ark:ours.ark",
        _EACH_SPEAKER.format(jobs=1, command=_TRAIN),
        _EACH_SPEAKER.format(jobs=2, command=_TRAIN),
        f"{_PEER} train speakers.ark 32 20",
        lambda: _products(60_000, 32, 22, 2 * 20),
        lambda: _compare_fits(_load("speakers.ark"), "trained/{}".format),
    ),
    Case(
        f"UBM of 512 on 200,000 x 39, {_UBM_ITERATIONS} iterations",
        f"sid-gmm-train THREADS --num-gauss=512 --num-iters={_UBM_ITERATIONS} ark:pool.ark ark:ours.ark",
        f"{_UBM} --num-threads=1 ark:pool.ark kaldi.dubm",
        f"{_UBM} --num-threads=2 ark:pool.ark half.dubm",
        f"{_PEER} train pool.ark 512 {_UBM_ITERATIONS} pooled",
        lambda: _products(200_000, 512, 39, 2 * _UBM_ITERATIONS),
        lambda: _compare_fits({"global": np.vstack(list(_load("pool.ark").values()))}, lambda _: "kaldi.dubm"),
    ),
    Case(
        "470,000 x 22 against 60 models of 32",
        "sid-score THREADS ark:models.ark ark:tests.ark ours.txt",
        _EACH_SPEAKER.format(jobs=1, command=_SCORE),
        _EACH_SPEAKER.format(jobs=2, command=_SCORE),
        f"{_PEER} score",
        lambda: _products(470_000, 60 * 32, 22),
        _check_scores,
    ),
    Case(
        "Forced alignment of 2 hours, 1,000 Gaussians",
        "sid-align THREADS --text=data/text --lexicon=corpus/lexicon.txt si.h5 scp:feats.scp ark:ours.ark",
        f"{_ALIGN} scp:graphs.scp scp:feats.scp ark:kaldi.ali",
        both(f"{_ALIGN} scp:graphs.JOB.scp scp:feats.JOB.scp ark:half.JOB"),
        None,
        lambda: _products(_FRAMES, 1000, 22),
        _check_alignment,
    ),
    Case(
        "MLLR per speaker on 2 hours, given alignments",
        "sid-mllr THREADS --spk2utt=data/spk2utt --ali=scp:ali.scp si.h5 scp:feats.scp ark:ours.ark",
        f"{_MLLR} --spk2utt=ark:data/spk2utt final.mdl scp:feats.scp scp:post.scp regtree ark,t:kaldi.txt",
        both(f"{_MLLR} --spk2utt=ark:split/JOB/spk2utt final.mdl scp:feats.scp scp:post.scp regtree ark:half.JOB"),
        None,
        None,
        _check_mllr,
    ),
]


def _measure(case: Case, repeats: int) -> list[str]:
    cells = [case.name]
    run(case.ours.replace("THREADS", ""))  # brings the input into the page cache for both sides
    for threads, script in enumerate((case.kaldi, case.kaldi_on_two), 1):
        own = [case.ours.replace("THREADS", f"--num-threads={threads}")]
        own += [case.ours_as_jobs] if threads == 2 and case.ours_as_jobs else []
        *ours, kaldi = medians([*own, script], repeats)
        cells += [
            "; as jobs ".join(f"{each.seconds:.2f} s, {each.megabytes:.0f} MB" for each in side)
            for side in (ours, [kaldi])
        ]
        cells.append("; ".join(f"**{kaldi.seconds / each.seconds:#.3g}**" for each in ours))
    peer = median(case.peer, 1) if case.peer else None
    cells += [
        f"{peer.seconds:.1f} s, {peer.megabytes:.0f} MB" if peer else "",
        f"{case.limit():.2f} s" if case.limit else "",
    ]
    click.echo(" | ".join(cells := [*cells, case.check()]), err=True)
    return cells


@click.command(help=__doc__)
@click.option("--corpora", envvar="CORPORA", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--work", default="benchmarks/work", type=click.Path(path_type=Path), show_default=True)
@click.option("--repeats", default=5, show_default=True)
def main(corpora: Path | None, work: Path, repeats: int) -> None:
    if not shutil.which("compute-mfcc-feats"):
        raise SystemExit("Kaldi is not on PATH; docs/performance.md shows how to install it")
    commands = sorted(path.name for path in Path("bin").glob("sid-*"))
    (folder := work / ("librispeech" if corpora else "synthetic")).mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    inputs.prepare(corpora)
    inputs.prepare_kaldi()
    run('while read -r key place; do echo "$key $place" >$key.scp; done <speakers.scp')
    header = [
        "Work",
        "Ours",
        "Kaldi",
        "Times faster",
        "Ours, 2 threads",
        "Kaldi, 2",
        "Times faster",
        "Peer",
        "Limit",
        "Check",
    ]
    print_table(header, [_measure(case, repeats) for case in CASES])
    helps = {name: median(f"{name} --help >/dev/null", 3).seconds for name in commands}
    slowest = max(helps, key=helps.__getitem__)
    print(f"\nThe slowest --help is {slowest}'s, at {helps[slowest]:.2f} s. Speech: {folder.name}.")


if __name__ == "__main__":
    main()
