"""Each stage on 10 and on 100 hours, as two jobs, by repeating the speed benchmark's audio under new keys."""

import os
import shutil
from pathlib import Path

import click

from benchmarks import inputs
from benchmarks.timing import Timing, both, print_table, run
from speakertools.io.data.datadir import combine
from speakertools.io.data.kaldi_form import write_data_dir
from speakertools.io.data.sources import read_data_dir

_PART = "big/split/JOB"
_FEATS = "scp:big/feats.JOB.scp"
_TEXT = f"--text={_PART}/text --lexicon=corpus/lexicon.txt"
STAGES = {
    "Features": "sid-feats --cmn --delta-order=1 --columns=1-12,14-23 "
    f"scp:{_PART}/wav.scp ark,scp:big/feats.JOB.ark,big/feats.JOB.scp",
    "UBM pass, 256 Gaussians": f"sid-acc ubm.ark {_FEATS} big/ubm.JOB.h5",
    "HMM pass, 1,000 Gaussians": f"sid-acc {_TEXT} si.h5 {_FEATS} big/hmm.JOB.h5",
    "Decoding": f"sid-align si.h5 {_FEATS} ark:big/ali.JOB.ark",
    "MLLR": f"sid-mllr --spk2utt={_PART}/spk2utt --ali=ark:big/ali.JOB.ark si.h5 {_FEATS} ark:big/mllr.JOB.ark",
    "EMCs, 50 per frame": f"sid-emc --dim=50 --ali=ark:big/ali.JOB.ark si.h5 eigen.h5 {_FEATS} ark:/dev/null",
    "LDA statistics, context 2": f"sid-lda-acc --context=2 {_FEATS} {_PART}/utt2spk big/lda.JOB.h5",
    "Scoring, 60 models of 8": f"sid-score ark:small.ark {_FEATS} big/scores.JOB.txt",
}


def _measure(hours: int) -> dict[str, Timing]:
    data = read_data_dir(Path("data"))
    copies = [data.renamed({key: f"r{copy:03}-{key}" for key in data.utt2spk}) for copy in range(hours // inputs.HOURS)]
    for copy in copies:
        copy.utt2spk.update({key: f"{key[:5]}{speaker}" for key, speaker in copy.utt2spk.items()})
    shutil.rmtree("big", ignore_errors=True)
    write_data_dir(Path("big/data"), combine(copies))
    timings = {"Split": run("sid-data split big/data big/split")}
    timings |= {name: run(both(script)) for name, script in STAGES.items()}
    timings["Eigenspace"] = run("sid-eigen --num-eigen=50 'ark:cat big/mllr.?.ark |' big/eigen.h5")
    click.echo(
        f"{hours} h of features take {sum(file.stat().st_size for file in Path('big').glob('feats*')) / 1e6:.0f} MB"
    )
    shutil.rmtree("big")
    return timings


@click.command(help=__doc__)
@click.option("--corpora", envvar="CORPORA", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--work", default="benchmarks/work", type=click.Path(path_type=Path), show_default=True)
@click.option("--hours", default=10, show_default=True, help="The smaller size.")
def main(corpora: Path | None, work: Path, hours: int) -> None:
    (folder := work / ("librispeech" if corpora else "synthetic")).mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    inputs.prepare(corpora)
    run("""
        sid-gmm-train --num-gauss=256 --num-iters=2 ark:tests.ark ark:ubm.ark
        sid-gmm-train --per-key --num-gauss=8 ark:speakers.ark ark:small.ark
        sid-mllr --spk2utt=data/spk2utt --ali=scp:ali.scp si.h5 scp:feats.scp ark:- | sid-eigen ark:- eigen.h5
    """)
    small, large = _measure(hours), _measure(10 * hours)
    rows = []
    for name, big in large.items():
        figures = [f"{small[name].seconds:.1f}", f"{big.seconds:.1f}", f"{big.seconds / small[name].seconds:.1f}"]
        cost = big.seconds * (2 if name in STAGES else 1) / (10 * hours)
        rows.append([name, *figures, f"{small[name].megabytes:.0f}", f"{big.megabytes:.0f}", f"{cost:.2f}"])
    sizes = [f"{hours} h", f"{10 * hours} h"]
    print_table(
        ["Stage", *(f"s at {s}" for s in sizes), "Growth", *(f"MB at {s}" for s in sizes), "Core s per hour"], rows
    )


if __name__ == "__main__":
    main()
