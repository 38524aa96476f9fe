"""The Python face takes what notebooks have."""

import io
import multiprocessing
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import NAMES

from speakertools.errors import InputError
from speakertools.identify import NO_SPEECH, Speakers, enroll, remove
from speakertools.io.data.inputs import Inputs


def test_every_form_of_a_recording_gives_the_same_ratios(here):
    speakers, path = Speakers.open("speakers.h5"), Path("clips/Dan.FLAC")
    floats, rate = soundfile.read(path)
    ints, written = soundfile.read(path, dtype="int16")[0], io.BytesIO()
    soundfile.write(written, ints, rate, format="WAV")
    stereo = np.column_stack([floats, floats])
    with path.open("rb") as file:
        forms = [
            str(path),
            file,
            written,
            (floats, rate),
            (floats.astype("f4"), float(rate)),
            (ints, rate),
            (rate, ints),
        ]
        forms += [
            (ints.astype("i4") << 16, rate),
            (stereo, rate),
            (stereo.T, rate),
            (floats[None], rate),
            (floats.tolist(), rate),
        ]
        for audio in forms:
            np.testing.assert_array_equal(speakers.log_ratios(audio), speakers.log_ratios(path))
        assert not file.closed
    assert speakers.identify((np.zeros(0), rate)).speaker == NO_SPEECH


def test_every_call_takes_a_channel(here, voices):
    speakers, call = (
        Speakers.open("speakers.h5"),
        (np.column_stack([voices[0][3][:40_000], voices[3][3][:40_000]]), 16000),
    )
    with pytest.raises(InputError, match="different people"):
        speakers.identify(call)
    assert speakers.identify(call, channel=1).speaker == speakers.rank(call, 1, channel=1)[0].speaker == "Dan"
    assert speakers.names[speakers.log_ratios(call, channel=0).argmax()] == "Ann Lee"
    assert {turn.speaker for turn in speakers.timeline(call, channel=1, unknown_prior=0)} == {"Dan"}
    assert enroll({"Dan": call}, channel=1).embed(call, channel=0) is not None


def test_a_mapping_enrols_as_a_folder_does(here, voices):
    files = {name: sorted(Path("people", name).iterdir()) for name in NAMES}
    with files[NAMES[1]][0].open("rb") as file:
        people = {
            NAMES[0]: [(take, 16000) for take in voices[0][:3]],
            NAMES[1]: (file, *files[NAMES[1]][1:]),
            NAMES[2]: f"people/{NAMES[2]}",
            NAMES[3]: files[NAMES[3]][0],
        }
        enroll(people, "new.h5", background="synthetic.h5")
    found = enroll({NAMES[3]: files[NAMES[3]]}, "new.h5").log_ratios("clips/Dan.FLAC")
    np.testing.assert_allclose(found, Speakers.open("speakers.h5").log_ratios("clips/Dan.FLAC"), atol=1e-3)
    remove("new.h5", "Dan")
    assert Speakers.open("new.h5").names == sorted(NAMES[:3])


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        (np.zeros(16000), r"give a path.*\(samples, rate\)"),
        ((np.zeros(16000, np.int64), 16000), "no known scale"),
        ((np.zeros((2, 2, 16000)), 16000), "shape"),
        ((np.full(16000, np.nan), 16000), "NaN"),
        ((np.zeros(16000), 16), "rate of 16 Hz"),
        (io.StringIO("text"), "'rb'"),
    ],
)
def test_mistakes_say_what_to_give(home, audio, message):
    with pytest.raises(InputError, match=message):
        Speakers.open(home / "speakers.h5").identify(audio)
    with pytest.raises(InputError, match=f"'Ann'.*{message}"):
        enroll({"Ann": audio})


def test_threads_share_files_that_are_named_one_by_one(here):
    """Neither file can finish until the other has started."""
    meeting = multiprocessing.get_context("fork").Barrier(2, timeout=20)
    inputs = Inputs(["clips/Dan.FLAC", "clips/Ann Lee.FLAC"], None, "auto", False)
    assert sorted(place for _, place in inputs.map(lambda *_: meeting.wait(), 2)) == [0, 1]
