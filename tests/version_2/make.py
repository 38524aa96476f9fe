"""Wrote the files of this folder, run with speakertools of commit 78339aa and tests/ on the path: python make.py FOLDER

The models are shrunk so that they fit a repository. All the speech is synthetic.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from networks import write_network

from speakertools.backend import faults
from speakertools.backend.doubt import Caution
from speakertools.corpora.sounds import Sounds
from speakertools.encoders.builtin import settings
from speakertools.encoders.builtin.front_end import Analysis, FrontEnd
from speakertools.encoders.onnx import OnnxEncoder
from speakertools.io.data.sources import read_any
from speakertools.models import network
from speakertools.store.backend import read_backend, write_backend
from speakertools.store.background import write_background
from speakertools.store.detector import write_detector
from speakertools.training import background, detector, estimation, fault_set
from speakertools.training.sessions import sessions_of

target = Path(sys.argv[1]).resolve()
os.chdir(tempfile.mkdtemp())


def run(script):
    return subprocess.check_output(["bash", "-e", "-o", "pipefail", "-c", script], text=True)


run("""
sid-data synthesise --background-speakers=16 --background-seconds=30 --eval-speakers=6 --eval-seconds=40 corpora
sid-data prepare aishell corpora .
""")
sessions, sounds = sessions_of([read_any(Path("background"))], 99, 0), Sounds.gather(None, None, None, 0, 16)
detector._WIDTH = 12
write_detector("detector.h5", speech := detector.train_detector(sessions, sounds, 300, 600, 0, 1))

for name, front_end in {
    "wideband": FrontEnd(Analysis(), 40, 20, 7600, (20, 8, 2, 2), 11.0),
    "telephone": FrontEnd(Analysis(), 24, 200, 3500, (14, 6, 2, 2), 11.0),
}.items():
    settings.BANDS[name] = replace(settings.BANDS[name], front_end=front_end)
estimation._GAUSSIANS, estimation._REGRESSORS, estimation._EIGEN_DIRECTIONS = 6, 4, 10
estimation._NUISANCE_DIRECTIONS, network._HIDDEN, background._COHORT = 5, 32, 40
fault_set._MIN_SPEAKERS, fault_set._CONDITIONS_PER_SPEAKER, faults._HIDDEN = 10, 12, 8
write_background("background.h5", background.train_background(sessions, speech, sounds, 5, 200, 0, 1))

write_network("network.onnx")
run("""
sid-embed --encoder=network.onnx --detector=detector.h5 --write-quality=ark:quality scp:background/wav.scp ark:vectors
sid-backend-train --encoder=network.onnx --quality=ark:quality ark:vectors background/utt2spk backend.h5
sid-backend-train --type=plda --lda-dim=8 ark:vectors background/utt2spk plda.h5
""")
# A back end with every group that CAM++'s has, for the database of the network.
trained = read_backend("backend.h5")
(found,) = fault_set.fault_sets(sessions, speech, sounds, [OnnxEncoder(Path("network.onnx"))], 0, 1)
fault_set._NUISANCE_AXES = 5
guarded = fault_set.with_nuisances(trained.backend, found, 0.05, 0)
calibration = guarded.calibration.adjusted({"inflation": -0.5, "lone_inflation": -0.3, "score_by_inflation": -0.05})
models = fault_set.fit_fault_models(guarded, found, 0)
calibration = replace(calibration, fault_models=models, cautions=(Caution(0.1, 2.8, 0.75),))
write_backend("guarded.h5", replace(trained, backend=replace(guarded, calibration=calibration)))

folders = sorted(Path().glob("corpora/data_aishell/wav/[dt]e*/*"), key=lambda folder: folder.name)
Path("clips").mkdir()
for name, folder in zip(["Ann Lee", "Bo", "Cy", "Dan"], folders, strict=False):
    Path("people", name).mkdir(parents=True)
    for file in sorted(folder.iterdir())[:3]:
        shutil.copy(file, Path("people", name))
    shutil.copy(sorted(folder.iterdir())[3], f"clips/{name[:2]}.wav")
run("""
mv "$(ls people/Dan/* | head -n 1)" talk.wav; rm -r people/Dan; printf '0\\t2\\tDan\\n' >labels.txt
sid-enroll --background=background.h5 --detector=detector.h5 people builtin.h5
sid-enroll --labels=labels.txt talk.wav builtin.h5
sid-enroll --encoder=network.onnx --backend=guarded.h5 --detector=detector.h5 people network.h5
for clip in An Bo Cy Da; do echo $clip clips/$clip.wav; done >wav.scp
sid-embed --encoder=network.onnx --detector=detector.h5 --write-quality=ark:quality scp:wav.scp ark:vectors
""")
qualities = "--enroll-quality=ark:quality --test-quality=ark:quality"
commands = [
    "sid-speakers list builtin.h5",
    "sid-speakers list network.h5",
    "sid-vad --detector=detector.h5 scp:wav.scp - | cut -d ' ' -f 2-",
    "sid-identify --format=scores builtin.h5 scp:wav.scp",
    "sid-identify --format=scores network.h5 scp:wav.scp",
    "sid-verify --background=background.h5 clips/An.wav clips/Bo.wav",
    f"sid-vector-score --backend=backend.h5 {qualities} ark:vectors ark:vectors -",
    "sid-vector-score --backend=plda.h5 ark:vectors ark:vectors -",
]
(target / "expected.json").write_text(json.dumps({command: run(command) for command in commands}, indent=1) + "\n")
for file in ["background.h5", "builtin.h5", "network.h5", "network.onnx", "detector.h5", "backend.h5", "plda.h5"]:
    shutil.copyfile(file, target / file)
