"""Small tools that many tests use."""

import csv
import subprocess
from pathlib import Path

import numpy as np
import soundfile
from scipy.special import logsumexp
from scipy.stats import norm

from speakertools.backend.channel.measures import measure_channel
from speakertools.io.tables.readers import read_table
from speakertools.io.tables.writers import write_table
from speakertools.models.gmm import Gmm
from speakertools.vad.speech import Speech

ROOT = Path(__file__).resolve().parents[1]
NAMES = ["Ann Lee", "张三", "it's $(touch ran)", "Dan"]


def save(path, **table):
    write_table(f"ark:{path}", table.items())


def load(specifier):
    return dict(read_table(specifier if ":" in str(specifier) else f"ark:{specifier}", "any"))


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text if isinstance(text, bytes) else text.encode())


def tsv(path):
    with open(path, encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def scores_in(text):
    return {(model, test): float(value) for model, test, value in map(str.split, text.splitlines())}


def frames(count, dim=3, seed=0):
    return np.random.default_rng(seed).standard_normal((count, dim)).astype(np.float32)


def random_gmm(size, dim, seed=0, spread=3.0):
    rng = np.random.default_rng(seed)
    return Gmm(rng.dirichlet(np.full(size, 5.0)), rng.normal(0, spread, (size, dim)), rng.uniform(0.5, 2, (size, dim)))


def sample(gmm, count, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.choice(gmm.size, count, p=gmm.weights)
    return rng.normal(gmm.means[labels], np.sqrt(gmm.variances[labels])).astype(np.float32), labels.astype(np.int32)


def literal_scores(gmm, data):
    """(frames, Gaussians) of log(weight x density), straight from scipy."""
    return np.log(gmm.weights) + norm.logpdf(data[:, None].astype(float), gmm.means, np.sqrt(gmm.variances)).sum(axis=2)


def literal_log_likelihood(gmm, data):
    return logsumexp(literal_scores(gmm, data), axis=1)


def babble(seconds, rate=16000, seed=0):
    """Coloured noise that swells and fades like syllables, at full scale 1 and on the 16-bit grid."""
    rng = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    noise = np.convolve(rng.standard_normal(len(time)), [1, 0.9, 0.5], "same")
    return (
        np.round(1500 * noise * (0.02 + np.sin(2 * np.pi * (2 + rng.random()) * time + rng.uniform(0, 6)) ** 4)) / 32768
    )


DEGRADATIONS = {
    "none": lambda samples: samples,
    "clipping": lambda samples: samples.clip(-samples.std() / 3, samples.std() / 3),
    "aliasing": lambda samples: samples[::5].repeat(5),
    "echo": lambda samples: samples + 0.95 * np.roll(samples, 62),
    "ring modulation": lambda samples: samples * np.sin(0.3 * np.arange(len(samples))),
}


def as_speech(samples):
    """All of these samples, on the 16-bit scale."""
    return Speech(np.asarray(samples, np.float32), np.array([[0, len(samples) // 160 * 160]]))


def acoustics(samples):
    return measure_channel([as_speech(samples)])


def wav(path, samples, rate=16000, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)


def ffmpeg(arguments):
    return subprocess.run(
        f"ffmpeg -nostdin -v error -y {arguments}", shell=True, check=True, capture_output=True
    ).stdout


def answers(shell, arguments):
    shell(f"sid-identify {arguments} >answers.tsv")
    return tsv("answers.tsv")


def pipe_scores(shell, encoder, backend, enrolment=""):
    """The scores of clips/ against people/: by sid-identify, and by the small commands."""
    write("clips.scp", "".join(f"clip{number} {file}\n" for number, file in enumerate(sorted(Path("clips").iterdir()))))
    whole = shell(f"sid-enroll {encoder} {enrolment} people new.h5; sid-identify --format=scores new.h5 scp:clips.scp")
    piped = shell(f"""
        sid-data copy people data
        embed() {{ sid-vad $1 - | sid-embed {encoder} --speech=- --write-quality=ark:$2.quality $1 ark:-; }}
        embed scp:data/wav.scp enroll >enroll.ark
        embed scp:clips.scp test | sid-vector-score {backend} --spk2utt=data/spk2utt \\
            --enroll-quality=ark:enroll.quality --test-quality=ark:test.quality ark:enroll.ark ark:- -
    """)
    return scores_in(whole.stdout), scores_in(piped.stdout)
