"""The telephone recipe on miniatures: simulated handsets, and two-channel SPHERE files with a manifest."""

import re
from pathlib import Path

import numpy as np
import soundfile
from helpers import tsv, wav, write
from scipy.signal import resample_poly

from speakertools.io.data.sources import read_data_dir


def test_simulated_handsets_give_all_three_tables(sh):
    sh("""
        sid-recipe spidre_mllr_lda .
        ./run.sh --nj 1 --synthetic-size '12 10 4 70' \\
            --mllr-cells '5-0 5-1' --lda-gauss 4 --lda-contexts 2 --lda-sounds 4 --ubm-gauss 16
    """)
    mllr, lda, extensions = (tsv(f"exp/synthetic/results/{name}.tsv") for name in ("mllr", "lda", "extensions"))
    assert [(row["test_s"], row["period_s"], row["paper_accuracy"]) for row in mllr] == [
        ("5", "0", "68.9"),
        ("5", "1", "35.6"),
    ]
    assert [(row["num_gauss"], row["context"]) for row in lda] == [("4", "none"), ("4", "2")]
    assert extensions[0]["accuracy"] == mllr[0]["accuracy"]
    assert {"mllr+shared", "lda-non-linear", "lda-handset-classes-shuffled", "lda-sound-classes", "map"} < {
        row["system"] for row in extensions
    }
    assert all("synthetic" in row["corpus"] and "simulated" in row["corpus"] for row in mllr + lda + extensions)
    assert 0 < int(mllr[0]["mismatched_trials"]) < int(mllr[0]["trials"])


def test_two_channel_sphere_runs_through_the_spidre_path(sh, speech):
    speakers = sorted(speech.glob("corpora/data_aishell/wav/dev/*"))
    sides = [
        np.array_split(
            resample_poly(np.concatenate([soundfile.read(file)[0] for file in sorted(folder.iterdir())]), 1, 2)[
                :320_000
            ],
            4,
        )
        for folder in speakers
    ]
    rows = ["File;Channel;Speaker;Conversation;Handset"]
    for pair in (0, 2):
        for call, handset in enumerate(["home", "home", "work", "car"]):
            name = f"call {pair}-{call}.SPH"
            wav(
                f"my calls/{name}",
                np.column_stack([sides[pair][call], sides[pair + 1][call]]),
                8000,
                format="NIST",
                subtype="ULAW",
            )
            if call % 2:  # as in SPIDRE's own headers, which count the samples of both channels
                file = Path("my calls", name)
                doubled = re.sub(
                    rb"(?<=sample_count -i )\d+", lambda count: b"%d" % (2 * int(count[0])), file.read_bytes()[:1000]
                )
                write(file, doubled.ljust(1024) + file.read_bytes()[1024:])
            rows += [f"{name};A;s{pair};{call};{handset}", f"cat '{name}' |;B;s{pair + 1};{call};{handset}"]
    write("my calls/manifest.csv", "\ufeff" + "\r\n".join(rows))
    sh("""
        sid-recipe spidre_mllr_lda work
        work/run.sh --corpus spidre --manifest 'my calls/manifest.csv' \\
            --tables mllr --mllr-cells '2-0 2-2' --stop-stage 5
    """)
    assert (
        float(tsv("work/exp/spidre/results/mllr.tsv")[0]["accuracy"]) > 75
    )  # with the channels mixed up it is 50 at best
    test = read_data_dir(Path("work/exp/spidre/data/test"))
    assert sorted(test.tables["utt2condition"].values()) == ["matched"] * 2 + ["mismatched"] * 2
