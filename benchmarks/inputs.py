"""The benchmarks' input: two hours of transcribed WAV, its features, and one phone model in both toolkits' formats."""

import shlex
from pathlib import Path

import numpy as np

from benchmarks.timing import run
from speakertools.corpora.splits import spread_over_speakers
from speakertools.io.audio.file import AudioFile
from speakertools.io.audio.wav import write_wav
from speakertools.io.data.datadir import DataDir
from speakertools.io.data.kaldi_form import write_data_dir
from speakertools.io.data.recordings import Clip
from speakertools.io.data.sources import read_data_dir
from speakertools.io.tables.diag_gmm import format_diag_gmm
from speakertools.io.tables.readers import read_features
from speakertools.io.tables.text import read_lists, write_lines, write_map
from speakertools.io.tables.writers import write_table
from speakertools.models.hmm import SILENCE, PhoneHmm
from speakertools.store.lexicon import read_lexicon
from speakertools.store.models import read_model

HOURS = 2
SPEAKERS = 60


def prepare(corpora: Path | None) -> None:
    """Fill the current folder, unless an earlier run did."""
    if Path("prepared").exists():
        return
    if corpora:
        run(f"sid-data prepare librispeech {shlex.quote(str(corpora))} corpus")
    else:
        size = f"--background-speakers={SPEAKERS} --background-seconds=125 --eval-speakers=3 --eval-seconds=1"
        run(f"rm -rf synthetic; sid-data synthesise {size} synthetic; sid-data prepare aishell synthetic corpus")
    _write_audio(read_data_dir(Path("corpus/background")))
    run("""
        sid-data split data split
        sid-feats --cmn --delta-order=1 --columns=1-12,14-23 scp:data/wav.scp ark,scp:feats.ark,feats.scp
        for job in 1 2; do grep -wFf <(cut -d' ' -f1 split/$job/wav.scp) feats.scp >feats.$job.scp; done
        sid-hmm-train --text=data/text --lexicon=corpus/lexicon.txt --num-iters=14 --num-threads=2 scp:feats.scp si.h5
        sid-align --text=data/text --lexicon=corpus/lexicon.txt si.h5 scp:feats.scp ark,scp:ali.ark,ali.scp
        sid-feats --cmn --delta-order=2 "scp:head -n 600 data/wav.scp |" ark:wide.ark
    """)
    frames, wide = (np.vstack([matrix for _, matrix in read_features(f"ark:{name}.ark")]) for name in ("feats", "wide"))
    speakers = np.split(frames[: SPEAKERS * 1000], SPEAKERS)
    write_table("ark,scp:speakers.ark,speakers.scp", ((f"s{index:02}", part) for index, part in enumerate(speakers)))
    write_table("ark:tests.ark", ((f"t{index:03}", part) for index, part in enumerate(np.split(frames[:470_000], 940))))
    write_table("ark:pool.ark", ((f"p{index:03}", part) for index, part in enumerate(np.split(wide[:200_000], 100))))
    Path("prepared").touch()


def _write_audio(source: DataDir) -> None:
    Path("wav").mkdir(exist_ok=True)
    source = source.subset(source.tables["text"])
    wav, seconds = {}, 0.0
    for utterance in spread_over_speakers(source.spk2utt, None, 0):
        if seconds < HOURS * 3600:
            samples = Clip(AudioFile(source.wav[utterance])).samples(16000)
            wav[utterance], seconds = f"wav/{utterance}.wav", seconds + len(samples) / 16000
            write_wav(Path(wav[utterance]), [samples], 16000)
    write_data_dir(Path("data"), DataDir(wav, source.utt2spk, tables={"text": source.tables["text"]}).subset(wav))


def prepare_kaldi() -> None:
    """Our phone model as final.mdl, with compiled graphs and posteriors, and the speaker models as DiagGmm files."""
    hmm = read_model("si.h5")
    assert isinstance(hmm, PhoneHmm)
    topology = ["<Topology>"]
    for phone, loops in enumerate(hmm.self_loops.reshape(-1, 3).tolist(), 1):
        topology.append(f"<TopologyEntry> <ForPhones> {phone} </ForPhones>")
        for state, loop in enumerate(loops):
            topology.append(f"<State> {state} <PdfClass> {state} <Transition> {state} {loop}")
            topology.append(f"<Transition> {state + 1} {1 - loop} </State>")
        topology.append("<State> 3 </State> </TopologyEntry>")
    write_lines("topo", [*topology, "</Topology>"])
    run(f"gmm-init-mono --binary=false topo {hmm.dim} flat.mdl tree")
    states = b"".join(format_diag_gmm(gmm.weights, gmm.means, gmm.variances, text=True) for gmm in hmm.gmms)
    Path("text.mdl").write_bytes(Path("flat.mdl").read_bytes().partition(b"<DiagGMM>")[0] + states)
    _write_lexicon_graph(hmm)
    run("""
        gmm-copy text.mdl final.mdl; gmm-make-regtree --max-leaves=1 final.mdl regtree
        fstcompile L.txt | fstarcsort --sort_type=olabel >L.fst
        compile-train-graphs tree final.mdl L.fst ark:text.int ark,scp:graphs.ark,graphs.scp
        for job in 1 2; do grep -wFf <(cut -d' ' -f1 feats.$job.scp) graphs.scp >graphs.$job.scp; done
        sid-gmm-train --per-key --num-gauss=32 ark:speakers.ark ark,scp:models.ark,models.scp
        mkdir -p models trained likes
        while read -r key place; do sid-gmm-copy "scp:echo $key $place |" models/$key; done <models.scp
    """)


def _write_lexicon_graph(hmm: PhoneHmm) -> None:
    """State 0 is between words, and state 1 is after the optional silence."""
    text, lexicon = read_lists("data/text"), read_lexicon("corpus/lexicon.txt")
    words = {word: index for index, word in enumerate(sorted({word for line in text.values() for word in line}), 1)}
    write_map("text.int", {key: [str(words[word]) for word in line] for key, line in text.items()})
    arcs, count = ["0 1 0 0", f"0 1 {hmm.phones.index(SILENCE) + 1} 0"], 2
    for word, index in words.items():
        for phones in lexicon.pronunciations(word):
            states = [1, *range(count, count + len(phones) - 1), 0]
            count += len(phones) - 1
            for place, phone in enumerate(phones):
                arcs.append(
                    f"{states[place]} {states[place + 1]} {hmm.phones.index(phone) + 1} {0 if place else index}"
                )
    write_lines("L.txt", [*arcs, "1"])
