"""ONNX encoders on a tiny network, and the four parts as commands."""

import json
import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import NAMES, answers, load, pipe_scores, scores_in, wav, write
from networks import METADATA, literal_embedding, write_network
from scipy.signal import resample_poly

from speakertools.backend.embeddings import embed
from speakertools.errors import InputError
from speakertools.identify import Speakers, enroll
from speakertools.store.database import read_database
from speakertools.vad.detector import detected_speech


@pytest.mark.parametrize(
    ("metadata", "names", "options"),
    [
        (METADATA, ("x", "embedding"), ""),
        ({}, ("feature", "embedding"), ""),
        (
            {"framework": "wespeaker", "sample_rate": "16000", "normalize_samples": "0"},
            ("a", "b"),
            "--window-type=hamming",
        ),
        ({}, ("feats", "embs"), "--window-type=hamming"),
    ],
)
def test_a_network_gets_the_filterbank_that_its_toolkit_trains_on(sh, voices, metadata, names, options):
    write_network("net.onnx", metadata=metadata, names=names)
    # With hiss, because a network that takes samples in [-1, 1] meets the floor of the logarithm in near silence.
    wav("a.wav", voices[0][0] + np.random.default_rng(0).normal(0, voices[0][0].std() / 10, len(voices[0][0])))
    write("wav.scp", "a a.wav\n")
    write("all", "a-1 a 0 -1\n")
    sh(f"sid-feats --front-end=fbank --num-mel-bins=80 --cmn {options} scp:wav.scp ark:feats")
    sh("sid-embed --encoder=net.onnx --speech=all scp:wav.scp ark:out")
    np.testing.assert_allclose(load("out")["a"], literal_embedding(load("feats")["a"]), atol=2e-4)


@pytest.mark.parametrize("encoder", ["builtin", "net.onnx"])
def test_embeddings_do_not_depend_on_gain(sh, voices, encoder):
    write_network("net.onnx")
    for decibels in (0, 20, 40):
        wav(f"{decibels}.wav", voices[0][0] / 10 ** (decibels / 20), subtype="FLOAT")
    write("wav.scp", "0 0.wav\n20 20.wav\n40 40.wav\n")
    sh(f"sid-embed --encoder={encoder} scp:wav.scp ark:out")
    loud, *quiet = load("out").values()
    assert min(loud @ each for each in quiet) > 0.999


def test_a_network_hears_the_pause_beside_speech_but_not_a_tone(sh, voices):
    write_network("net.onnx")
    speech, time = voices[0][0][:32000], np.arange(8000) / 16000
    tails = {"none": time[:0], "pause": np.random.default_rng(0).normal(0, 0.01, 8000), "tone": np.sin(6000 * time)}
    for name, tail in tails.items():
        wav(f"{name}.wav", np.append(speech, 2 * speech.std() * tail))
    write("wav.scp", "".join(f"{name} {name}.wav\n" for name in tails))
    write("spans", "".join(f"{name}-1 {name} 0 2\n" for name in tails))
    sh("sid-embed --encoder=net.onnx --speech=spans scp:wav.scp ark:out")
    found = load("out")
    assert 1 - found["tone"] @ found["none"] < (1 - found["pause"] @ found["none"]) / 10


def test_what_is_no_speaker_encoder_is_one_line(sh):
    write("wav.scp", "a a.wav\n")
    write("text.onnx", "not a network")
    write_network("other.onnx", metadata={"model_type": "segmentation"})
    write_network("fixed.onnx", frames=200)
    write_network("rate.onnx", metadata=METADATA | {"sample_rate": "22050"})
    for name, phrase in {
        "text": "not an ONNX",
        "other": "no speaker encoder",
        "fixed": "exactly 200",
        "rate": "metadata",
        "gone": "no encoder or file",
    }.items():
        assert (
            sh.fails(f"sid-embed --encoder={name}.onnx scp:wav.scp ark:out", f"{name}.onnx", phrase).stderr.count("\n")
            == 1
        )


def test_without_a_back_end_there_are_names_and_cosines_but_no_probability(here):
    write_network("net.onnx")
    here("sid-enroll --encoder=net.onnx people net.h5")
    here.fails("sid-identify net.h5 clips", "no trained back end", "--closed-set", "sid-backend-train")
    rows = answers(here, "--closed-set net.h5 clips")
    assert [(row["speaker"], row["probability"]) for row in rows] == [(name, "") for name in sorted(NAMES)]
    assert (
        json.loads(here("sid-identify --closed-set --format=jsonl net.h5 clips/Dan.FLAC").stdout)["probability"] is None
    )
    assert here("sid-identify --closed-set --window=9 net.h5 clips/Dan.FLAC").stdout.split()[7:10] == [
        "Dan",
        "<NA>",
        "<NA>",
    ]
    assert all(
        abs(score) <= 1 for score in scores_in(here("sid-identify --format=scores net.h5 clips").stdout).values()
    )
    with pytest.raises(InputError, match="no trained back end"):
        Speakers.open("net.h5").log_ratios("clips/Dan.FLAC")


def test_a_database_knows_its_network_by_its_answers(here):
    write_network("net.onnx")
    here("sid-enroll --encoder=net.onnx people net.h5; mkdir away; mv net.onnx away/moved.onnx")
    write_network("net.onnx", seed=1)
    here.fails("sid-identify --closed-set net.h5 clips", "no longer at", "--encoder")
    for other in ("net.onnx", "builtin"):
        here.fails(f"sid-identify --closed-set --encoder={other} net.h5 clips", "another encoder")
        here.fails(f"sid-enroll --encoder={other} people net.h5", "another encoder")
    here.fails("sid-enroll --encoder=net.onnx people speakers.h5", "another encoder, builtin")
    write_network("again.onnx", metadata=METADATA | {"comment": "another export"})
    here("sid-identify --closed-set --encoder=again.onnx net.h5 clips")
    here("sid-enroll --encoder=away/moved.onnx people net.h5; sid-identify --closed-set net.h5 clips")


def test_a_missing_or_false_campplus_says_how_to_get_it(here):
    here.fails("sid-enroll --encoder=campplus people new.h5", "sid-model get")
    os.mkdir("models")
    write_network("models/campplus.onnx")
    here.fails("SID_MODELS=models sid-enroll people new.h5", "another network than CAM++", "sid-model get")
    assert "campplus\tanother file" in here("SID_MODELS=models sid-model list").stdout
    here("SID_MODELS=models sid-enroll --encoder=models/campplus.onnx people new.h5")
    assert not read_database("new.h5").backend.is_calibrated


def test_only_a_new_database_on_the_default_hears_of_the_better_encoder(here):
    logs = [
        here(f"sid-enroll {arguments}").stderr
        for arguments in ("people a.h5", "people a.h5", "--encoder=builtin people b.h5")
    ]
    assert [log.count("sid-model get") for log in logs] == [1, 0, 0]


def test_a_database_keeps_each_recording_but_no_file_name(here):
    with h5py.File("speakers.h5") as file:
        assert (file.attrs["format_version"], file["encoder"][0], file["backend/name"][0]) == (
            2,
            b"builtin",
            b"builtin",
        )
        assert len(file["recordings/embeddings"]) == len(file["recordings/seconds"]) == 12
        assert file["builtin/wideband/stats_scale"][0] == 0.3
    assert not any(word in Path("speakers.h5").read_bytes() for word in (b"take 0", b"people"))


@pytest.mark.parametrize(
    "setting", ["relevance", "stats_scale", "floor_range", "pooling_offset", "analysis_above_quiet"]
)
def test_embeddings_follow_the_settings_in_the_file(here, setting):
    before = Speakers.open("speakers.h5").embed("clips/Dan.FLAC")
    with h5py.File("speakers.h5", "r+") as file:
        file[f"builtin/wideband/{setting}"][0] *= 1 / 3 if setting == "floor_range" else 5
    assert 1e-3 < np.linalg.norm(Speakers.open("speakers.h5").embed("clips/Dan.FLAC") - before) < 1


def test_the_small_commands_give_the_scores_of_sid_identify(here, voices):
    wav("clips/long.wav", np.concatenate([*voices[0][4:], np.zeros(48_000), *voices[1][4:]]))
    wav("clips/call.wav", resample_poly(voices[1][4], 1, 2), 8000)
    wav("people/Eve/call.wav", resample_poly(voices[4][0], 1, 2), 8000)
    whole, piped = pipe_scores(here, "--background=synthetic.h5", "--background=synthetic.h5")
    assert piped == pytest.approx(whole, abs=0.01)


def test_one_table_holds_comparable_vectors_for_any_mix_of_audio(here, voices):
    for index, name in enumerate("ab"):
        wav(f"{name}.wav", voices[index][0])
        wav(f"{name}8.wav", resample_poly(voices[index][1], 1, 2), 8000)
    write("wav.scp", "a a.wav\nb b.wav\na8 a8.wav\nb8 b8.wav\n")
    here("sid-embed --background=synthetic.h5 scp:wav.scp ark:out")
    a, b, a8, b8 = load("out").values()
    assert min(a @ a8, b @ b8) > max(a @ b8, b @ a8, a @ b, a8 @ b8)
    here.fails("sid-embed --band=wideband scp:wav.scp ark:wide", "key a8", "leave out --band")


def test_a_trained_back_end_serves_any_encoder_and_only_that_one(here, speech):
    write_network("net.onnx")
    here(f"""
        sid-embed --encoder=net.onnx --write-quality=ark:quality scp:{speech}/background/wav.scp ark:vectors
        sid-backend-train --encoder=net.onnx --quality=ark:quality ark:vectors {speech}/background/utt2spk backend.h5
        sid-backend-train ark:vectors {speech}/background/utt2spk plain.h5
        sid-vector-score --backend=plain.h5 ark:vectors ark:vectors /dev/null
    """)
    whole, piped = pipe_scores(here, "--encoder=net.onnx", "--backend=backend.h5", "--backend=backend.h5")
    assert piped == pytest.approx(whole, abs=0.01)
    rows = answers(here, "--unknown-prior=0.1 new.h5 clips")
    assert [row["speaker"] for row in rows] == sorted(NAMES)
    assert all(0.5 < float(row["probability"]) <= 1 for row in rows)
    here.fails("sid-enroll --backend=backend.h5 people speakers.h5", "backend.h5", "this encoder")
    here.fails("sid-enroll --backend=plain.h5 people new.h5", "plain.h5", "this encoder")
    here.fails("sid-vector-score --backend=backend.h5 ark:vectors ark:vectors out", "--enroll-quality")
    here.fails("sid-backend-train ark:enroll.ark data/utt2spk few.h5", "4 speakers", "10 are needed")


def test_skipping_the_telephone_band_changes_no_score(here, voices):
    database = read_database("speakers.h5")
    speakers, enrolled = Speakers.open("speakers.h5"), database.speaker_embeddings(database.names)
    samples = np.concatenate(voices[1][4:6])
    samples += np.random.default_rng(0).normal(0, samples.std() / 5, len(samples))  # which fills the band
    speech = list(detected_speech([(samples * 32768).astype("f4")], speakers.detector))
    whole, part = (embed(speakers.encoder, speech, widest_suffices) for widest_suffices in (False, True))
    assert whole.seconds.all()
    assert part.seconds[0, 1] == 0
    scorer = database.backend.enrol(enrolled, database.side_statistics)
    np.testing.assert_allclose(scorer.scores(part), scorer.scores(whole), atol=1e-3)

    # A speaker who was enrolled on the telephone has that band alone, so a test then needs it.
    people = {"Ann": [(voices[0][0], 16000)], "Caller": [(resample_poly(voices[1][0], 1, 2), 8000)]}
    assert enroll(people, background="synthetic.h5").identify((samples, 16000), unknown_prior=0).speaker == "Caller"
