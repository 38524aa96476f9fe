"""Cut single words out of LibriSpeech, where a phone model that is trained on the spot aligns them."""

from collections.abc import Iterator
from pathlib import Path

import soundfile
from scipy import signal

from benchmarks.tasks import RATE, save
from benchmarks.timing import run
from speakertools.corpora import librispeech
from speakertools.corpora.corpus import unstressed_lexicon
from speakertools.corpora.splits import spread_over_speakers
from speakertools.io.data.kaldi_form import write_data_dir
from speakertools.io.tables.text import read_lines, write_lines
from speakertools.models.hmm import SILENCE
from speakertools.models.lexicon import Lexicon
from speakertools.store.lexicon import read_lexicon

MIN_SECONDS = 0.25
_UTTERANCES_PER_SPEAKER, _WORDS_PER_UTTERANCE = 5, 3


def _word_times(words: list[str], phones: list[list[str]], lexicon: Lexicon) -> Iterator[tuple[float, float]]:
    """`phones` are the lines of a CTM. It stops where they no longer spell the words."""
    spoken = [fields for fields in phones if fields[4] != SILENCE]
    for word in words:
        forms = sorted(lexicon.pronunciations(word), key=len, reverse=True)
        form = next((form for form in forms if list(form) == [fields[4] for fields in spoken[: len(form)]]), None)
        if not form:
            return
        if word in lexicon:
            yield float(spoken[0][2]), float(spoken[len(form) - 1][2]) + float(spoken[len(form) - 1][3])
        spoken = spoken[len(form) :]


def cut_words(corpora: Path, parts: tuple[str, ...], folder: Path) -> None:
    """Writes wide/SPEAKER/*.wav, and the same at 8 kHz in narrow/."""
    data = librispeech.read_parts(corpora, parts)
    data = data.subset(spread_over_speakers(data.spk2utt, _UTTERANCES_PER_SPEAKER, 0))
    write_data_dir(folder, data)
    write_lines(folder / "lexicon", unstressed_lexicon(corpora / "LibriSpeech" / "librispeech-lexicon.txt"))
    run(f"""
        cd {folder}; sid-feats --cmn --delta-order=2 scp:wav.scp ark:feats
        sid-hmm-train --text=text --lexicon=lexicon ark:feats hmm.h5
        sid-align --text=text --lexicon=lexicon --write-ctm=ctm hmm.h5 ark:feats ark:/dev/null
    """)
    phones: dict[str, list[list[str]]] = {}
    for _, line in read_lines(folder / "ctm"):
        phones.setdefault(line.split()[0], []).append(line.split())
    lexicon = read_lexicon(folder / "lexicon")
    for key, speaker in data.utt2spk.items():
        times = _word_times(data.tables["text"][key].split(), phones[key], lexicon)
        audio = soundfile.read(data.wav[key])[0]
        for number, (start, end) in enumerate(
            [span for span in times if span[1] - span[0] >= MIN_SECONDS][:_WORDS_PER_UTTERANCE]
        ):
            word = audio[round(start * RATE) : round(end * RATE)]
            save(folder / "wide" / speaker / f"{key}-{number}.wav", word)
            save(folder / "narrow" / speaker / f"{key}-{number}.wav", signal.resample_poly(word, 1, 2), RATE // 2)
