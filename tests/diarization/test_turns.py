"""Turns as files: their error rate, and the page in a real browser."""

import re

import numpy as np
import pytest
from conftest import require_program
from helpers import babble, wav, write
from hypothesis import given
from hypothesis import strategies as st
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate

from speakertools.errors import InputError
from speakertools.evaluation.diarization import Spans, diarization_errors
from speakertools.identify import Turn, talk_times
from speakertools.io.data.turns import read_labels


@pytest.mark.filterwarnings("ignore:'uem' was approximated")
@given(st.integers(0, 10_000), st.sampled_from([0, 0.25]), st.booleans(), st.booleans())
def test_the_error_rate_and_its_parts_match_pyannote(seed, collar, has_uem, skip_overlap):
    rng, ours, theirs = np.random.default_rng(seed), [], []
    for least in (1, 0):
        annotation = Annotation()
        for track, start in enumerate(rng.uniform(0, 60, rng.integers(least, 25))):
            annotation[Segment(start, start + rng.uniform(0.1, 8)), track] = f"s{rng.integers(4)}"
        theirs.append(annotation.support())  # it would count a speaker's own overlap twice
        turns = [(*segment, int(label[1])) for segment, _, label in theirs[-1].itertracks(yield_label=True)]
        ours.append(Spans((rows := np.reshape(turns, (-1, 3)))[:, :2], rows[:, 2].astype(int)))
    scored = np.array([[5.0, 20], [18, 30], [40, 55]]) if has_uem else None
    uem = Timeline([Segment(*span) for span in scored]) if has_uem else None
    expected = DiarizationErrorRate(collar=2 * collar, skip_overlap=skip_overlap)(*theirs, uem=uem, detailed=True)
    found = diarization_errors(*ours, collar, scored, skip_overlap=skip_overlap)
    assert list(vars(found).values()) == pytest.approx(
        [expected[name] for name in ("total", "missed detection", "false alarm", "confusion")], abs=1e-4
    )


def rttm(*turns):
    return "".join(
        f"SPEAKER {name} 1 {start} {length} <NA> <NA> {who} <NA> <NA>\n" for name, start, length, who in turns
    )


def test_sid_eval_pools_recordings_and_names_mistakes(sh):
    write("true", ";; a comment\n" + rttm(("a", 0, 10, "x"), ("a", 10, 10, "y"), ("b", 0, 20, "x")))
    write("found", "\ufeff" + rttm(("a", 0, 12, "2"), ("a", 12, 9, "1"), ("b", 4, 16, "1")).replace("\n", "\r\n"))
    assert sh("sid-eval true found").stdout.split()[1::2] == ["17.50", "10.00", "2.50", "5.00", "40.00"]
    write("uem", "a 1 0 10\nb 1 10 20\n")
    assert sh("sid-eval --uem=uem --collar=0.5 true found").stdout.split()[1::8] == ["0.00", "18.50"]
    write("other", rttm(("c", 0, 1, "x")))
    sh.fails("sid-eval true other", "no recording c")
    sh.fails("sid-eval --top=2 true found", "--top")
    write("bad", rttm(("a", 0, -1, "x")))
    sh.fails("sid-eval true bad", "bad, line 1", "-1")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("ours", "theirs"), [("", ""), ("--collar=0.25", "-c 0.25"), ("--skip-overlap", "-1")])
def test_the_error_rate_matches_md_eval(sh, seed, ours, theirs):
    """With speakers who overlap themselves, spans that are not scored, and both kinds of comment."""
    require_program("sctk", "NIST's md-eval")
    rng = np.random.default_rng(seed)
    starts = np.arange(40) * 3 + rng.uniform(0, 1, 40)
    who = (
        np.arange(40) % 3 if theirs == "-1" else rng.integers(3, size=40)
    )  # its -1 takes one's own overlap for overlap
    truth = [("a", round(at, 3), round(rng.uniform(1, 6), 3), f"s{name}") for at, name in zip(starts, who, strict=True)]
    found = [
        ("a", round(at + rng.uniform(0, 1), 3), length, name + "x" * (rng.random() < 0.2))
        for _, at, length, name in truth
    ]
    unscored = "".join(f"NOSCORE a 1 {start} 7.25 <NA> <NA> <NA> <NA> <NA>\n" for start in (20.0001, 71.0001))
    write("true", "; one\n  # two\n" + unscored + rttm(*truth))
    write("found", ";; three\n" + rttm(*found, *found[::3]))
    write("uem", "; four\na 1 0 130\n")
    printed = sh(f"sctk md-eval {theirs} -r true -s found -u uem").stdout
    expected = [re.search(rf"{name} = +([\d.]+)", printed)[1] for name in ("DIARIZATION ERROR", "SCORED SPEAKER TIME")]
    found = sh(f"sid-eval {ours} --uem=uem true found").stdout.split()[1::8]
    assert list(map(float, found)) == pytest.approx(list(map(float, expected)), abs=0.011)


def test_a_speakers_own_overlap_counts_once(sh):
    write("twice", rttm(("a", 0, 6, "x"), ("a", 3, 6, "x"), ("a", 4, 1, "x"), ("a", 10, 5, "y"), ("a", 10, 5, "y")))
    write("once", rttm(("a", 0, 9, "p"), ("a", 10, 5, "q")).replace("\n", " ;; checked\n"))
    for files in ("twice once", "once twice", "--skip-overlap twice once"):
        assert sh(f"sid-eval {files}").stdout.split()[1::8] == ["0.00", "14.00"]
    assert talk_times(read_labels("twice")["a"]) == {"x": 9, "y": 5}
    wav("a.wav", babble(15))
    assert "a.wav\tx\t9.0\t64.3\t" in sh("sid-diarize --labels=twice --format=summary a.wav").stdout


def test_spans_that_are_not_scored_reach_the_recipes_reference(sh):
    wav("talks/a.wav", babble(15))
    write("talks/a.rttm", rttm(("a", 0, 15, "x")) + "NOSCORE a 1 5 10 <NA> <NA> <NA> <NA> <NA>\n")
    write("found", rttm(("a", 0, 5, "p")))
    assert sh("sid-data prepare-diarization talks data; sid-eval data/rttm.txt found").stdout.split()[1::8] == [
        "0.00",
        "5.00",
    ]


def test_labels_are_read_as_people_save_them(sh):
    write("labels", "\ufeff1,5\t2,25\tAnn Lee\r\n\\\t100\t200\r\n3\t3\tpoint\r\n")
    write("typed", rttm(("a", 1.5, 0.75, "Ann Lee")))
    assert read_labels("labels") == {"": [Turn("Ann Lee", 1.5, 2.25)]}
    assert read_labels("typed") == {"a": [Turn("Ann Lee", 1.5, 2.25, None, 0)]}
    write("shifted", rttm(("my talk", 1, 2, "Ann")))
    with pytest.raises(InputError, match="line 1"):
        read_labels("shifted")
    for error in ("#N/A", "#NV", "#VALUE!", "#DIV/0!", "#NAME?", "#¡REF!"):
        write("spreadsheet", f"# start end name\n{error}\t2\tAnn\n3\t4\tBo\n")
        with pytest.raises(InputError, match=f"line 2: '{error[:-1]}"):
            read_labels("spreadsheet")
    write("remarks", "#Speakers\n#TODO check\n#Done!\n#" + rttm(("a", 0, 1, "Bo")) + rttm(("a", 1.5, 0.75, "Ann Lee")))
    assert read_labels("remarks") == read_labels("typed")
