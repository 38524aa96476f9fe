"""Wrote the files of this folder, run with speakertools of commit 652fe51: python make.py FOLDER

The background model is shrunk so that it fits a repository. All the speech is synthetic.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from speakertools.features.voice import VoiceOptions
from speakertools.identify import bands, enroll, estimation, training
from speakertools.identify.background import read_background, write_background
from speakertools.identify.listening import listen
from speakertools.identify.pieces import sessions_of
from speakertools.io.audio import AudioFile
from speakertools.io.recordings import Clip
from speakertools.io.sources import read_any
from speakertools.models import network

target = Path(sys.argv[1]).resolve()
os.chdir(tempfile.mkdtemp())
SCRIPT = """
sid-data synthesise --background-speakers=16 --background-seconds=30 --eval-speakers=6 --eval-seconds=40 corpora
sid-data prepare aishell corpora .
sid-feats --num-ceps=4 scp:background/wav.scp ark:feats.ark
sid-hmm-train --text=background/text --lexicon=lexicon.txt --num-gauss=1 --num-iters=2 ark:feats.ark phones.h5
sid-acc --text=background/text --lexicon=lexicon.txt phones.h5 ark:feats.ark statistics.h5
sid-mllr --spk2utt=background/spk2utt phones.h5 ark:feats.ark ark:- | sid-eigen --model=phones.h5 ark:- eigenspace.h5
sid-lda-acc ark:feats.ark background/utt2spk lda_statistics.h5
sid-lda-sum --dim=2 --binary=false lda_statistics.h5 lda.txt
"""
subprocess.run(["bash", "-e", "-c", SCRIPT], check=True)

bands.BANDS["wideband"] = bands.Band(VoiceOptions(16000, 40, 20, 7600, (20, 6, 2, 2)), (11, 4), (0.5, 0.5, 0.3))
bands.BANDS["telephone"] = bands.Band(VoiceOptions(8000, 24, 200, 3500, (14, 6, 2, 2)), (11, 4), (1.0, 0.7, 0.7))
estimation._GAUSSIANS, estimation._REGRESSORS, estimation._DIRECTIONS, estimation._NUISANCES = 8, 4, 20, 5
network._HIDDEN, training._COHORT = 64, 40
write_background(
    "background.h5", training.train_background(sessions_of([read_any(Path("background"))], 99, 0), 5, 200, 0, 1)
)

folders = sorted(Path().glob("corpora/data_aishell/wav/[dt]e*/*"), key=lambda folder: folder.name)
for name, folder in zip(["Ann Lee", "Bo", "Cy"], folders, strict=False):
    Path("people", name).mkdir(parents=True)
    for file in sorted(folder.iterdir())[:3]:
        shutil.copy(file, Path("people", name))
speakers = enroll("people", "speakers.h5", background="background.h5")

time = np.arange(48_000) / 16000
phase = 2 * np.pi * np.cumsum(120 + 30 * np.sin(5 * time)) / 16000
sound = sum(np.sin(n * phase) * (1.1 + np.sin(n * (0.5 + 0.4 * np.sin(9 * time)))) / n for n in range(1, 50))
soundfile.write("probe.wav", sound * (0.02 + np.sin(7 * time) ** 2) / 20, 16000)
heard = listen(read_background("background.h5"), Clip(AudioFile("probe.wav"))).voiceprints
expected = {
    "embeddings": {
        band: np.round(each.total.astype(float) / np.linalg.norm(each.total), 5).tolist()
        for band, each in heard.items()
    },
    "log_ratios": [speakers.log_ratios(sorted(folder.iterdir())[3]).round(3).tolist() for folder in folders[:3]],
    "list": subprocess.check_output(["sid-speakers", "list", "speakers.h5"], text=True),
}
(target / "expected.json").write_text(json.dumps(expected))
for file in [*Path().glob("*.h5"), Path("lda.txt")]:
    shutil.copyfile(file, target / file.name)
