"""The table layer, with every trap of kaldiio's own readers and writers."""

import io
import pickle
import struct
import sys
from pathlib import Path

import kaldiio
import numpy as np
import pytest
from helpers import frames, load, save, write
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from speakertools.errors import InputError
from speakertools.io.tables.objects import write_object
from speakertools.io.tables.specifiers import parse_read, parse_write
from speakertools.io.tables.writers import write_table

keys = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=8).filter(lambda key: key != "[")


def float_arrays(dtype, rank):
    numbers = st.floats(allow_nan=False, allow_infinity=False, width=8 * np.dtype(dtype).itemsize)
    return arrays.arrays(dtype, arrays.array_shapes(min_dims=rank, max_dims=rank, max_side=5), elements=numbers)


single = float_arrays(np.float32, 2) | float_arrays(np.float32, 1) | arrays.arrays(np.int32, st.integers(0, 6))
objects = single | float_arrays(np.float64, 2) | float_arrays(np.float64, 1)


def assert_same(found, expected):
    assert list(found) == list(expected)
    for key, array in expected.items():
        assert found[key].dtype == array.dtype
        np.testing.assert_array_equal(found[key], array, strict=True)


@given(
    st.data(), st.booleans(), st.sampled_from(["ark:t.ark", "scp:t.scp", "ark,s,cs:cat t.ark |", "scp,p:cat t.scp|"])
)
def test_every_form_round_trips(sh, data, text, source):
    table = data.draw(st.dictionaries(keys, single if text else objects, min_size=1, max_size=4))
    write_table(f"ark,scp{',t' if text else ''}:t.ark,t.scp", table.items())
    assert_same(load(source), table)


@given(st.integers(1, 40), st.integers(1, 5), st.integers(0, 99))
def test_compressed_matrices_round_trip_closely(sh, rows, columns, seed):
    write_table("ark:t.ark", [("a", matrix := frames(rows, columns, seed))], compress=True)
    np.testing.assert_allclose(load("t.ark")["a"], matrix, atol=0.03)


def sample_archive(form):
    table = {
        "first": frames(9),
        "second": frames(2, seed=1),
        "third": np.arange(5, dtype=np.int32),
        "last": frames(1)[0],
    }
    write_table(f"ark{',t' if form == 'text' else ''}:whole.ark", table.items(), compress=form == "compressed")
    return load("whole.ark"), Path("whole.ark").read_bytes()


@pytest.mark.parametrize("form", ["binary", "text", "compressed"])
def test_every_truncation_gives_whole_entries_or_an_error(sh, form):
    table, data = sample_archive(form)
    accepted = 0
    for size in range(len(data)):
        write("cut.ark", data[:size])
        try:
            found = load("cut.ark")
        except InputError as error:
            assert "cut.ark" in str(error)
        else:
            accepted += 1
            assert_same(found, dict(list(table.items())[: len(found)]))
    assert accepted >= 3  # the cuts between entries, which no reader can see


@given(
    st.sampled_from(["binary", "text", "compressed"]),
    st.floats(0, 1, exclude_max=True),
    st.binary(min_size=1, max_size=3),
)
def test_corruption_gives_a_clean_error_or_spares_the_entries_before_it(sh, form, place, junk):
    table, data = sample_archive(form)
    at = int(place * len(data))
    write("bad.ark", data[:at] + junk + data[at + len(junk) :])
    try:
        found = load("bad.ark")
    except InputError as error:
        assert "bad.ark" in str(error)
    else:
        assert all(np.isfinite(array).all() for array in found.values())
        intact = [key for key, after in zip(table, list(table)[1:], strict=False) if data.index(after.encode()) <= at]
        assert_same({key: found[key] for key in intact}, {key: table[key] for key in intact})


@given(
    st.lists(st.sampled_from(["ark", "scp", "t", "p", ",", ":", "|", " ", "-", "x", "[", "\0", "é"]), max_size=8).map(
        "".join
    )
)
def test_any_specifier_is_parsed_or_refused(text):
    for parse in (parse_read, parse_write):
        try:
            parsed = parse(text)
        except InputError:
            continue
        assert all(text.count(name) for name in vars(parsed).values() if isinstance(name, str))


def test_binary_archives_are_byte_identical_with_kaldiio(sh):
    table = {"m": frames(3), "d": frames(2).astype(float), "v": frames(1)[0], "i": np.array([4, 4, 7], np.int32)}
    save("ours.ark", **table)
    kaldiio.save_ark("theirs.ark", table)
    assert Path("ours.ark").read_bytes() == Path("theirs.ark").read_bytes()


class MakesAFile:
    def __reduce__(self):
        return open, ("unpickled", "w")


def test_a_pickle_is_never_loaded(sh):
    write("p.ark", b"a PKL" + pickle.dumps(MakesAFile()))
    write("p.wav", b"PKL" + pickle.dumps(MakesAFile()))
    write("p.scp", "a p.ark:2\n")
    write("wav.scp", "a p.wav\n")
    sh.fails("sid-copy ark:p.ark ark:out", "p.ark", "key a")
    sh.fails("sid-copy scp:p.scp ark:out", "p.ark", "key a")
    sh.fails("sid-feats scp:wav.scp ark:out", "p.wav", "not readable as audio")
    sh.fails("sid-gmm-copy p.ark out", "p.ark")


def matrix_header(rows, columns):
    return b"a \0BFM " + struct.pack("<bibi", 4, rows, 4, columns)


@pytest.mark.parametrize(
    ("content", "phrases"),
    [
        (b"a \0BFV \4\5\0\0\0" + bytes(8), ["key a", "truncated"]),
        (matrix_header(3, 3) + bytes(20), ["key a", "truncated"]),
        (matrix_header(2**31 - 1, 2**31 - 1), ["key a", "limit"]),
        (matrix_header(-1, 3), ["key a", "limit"]),
        (matrix_header(1, 1)[2:] + bytes(4), ["without a key"]),
        (b" [\n 1 2\n 3 4 ]\n", ["without a key"]),
        (b"a \0B<Nnet3> ", ["key a", "unsupported Kaldi object"]),
        (b"a \0BSM \4", ["key a", "unsupported Kaldi object"]),
        (b"a [ 1 2 ]\n", ["key a", "'vector' where 'matrix'"]),
        (b"a \0BFV \4\1\0\0\0" + bytes(4), ["key a", "'vector' where 'matrix'"]),
        (b"a [\n 1 nan ]\n", ["key a", "NaN"]),
        (b"a [\n 1 2\n 3 ]\n", ["key a", "row 1"]),
        (b"a [\n 1_0 2 ]\n", ["key a", "1_0"]),
        (b"a [\n 1 ]\na [\n 2 ]\n", ["key a", "duplicate"]),
        (b"a [\n 1 ]\nb [\n 2 3 ]\n", ["key b", "dimension is 2"]),
        (b"a [ ]\n", ["key a", "empty"]),
        (b"", ["empty"]),
    ],
)
def test_a_bad_archive_is_named_with_its_key(sh, content, phrases):
    write("bad.ark", content)
    result = sh.fails("sid-transform ark:bad.ark ark:out", "bad.ark", *phrases)
    assert len(result.stderr.splitlines()) == 1


def test_text_as_people_type_it(sh):
    write("t.ark", b"\xef\xbb\xbfa [ 0 0.5 ]\r\n\r\n  b\t[\r\n 1 2\r\n 3 4 ]\r\nc 4\r\nd 4 4 7\ne [ 1 ; 2 ]")
    found = {key: array.tolist() for key, array in load("t.ark").items()}
    assert found == {"a": [0, 0.5], "b": [[1, 2], [3, 4]], "c": [4], "d": [4, 4, 7], "e": [[1], [2]]}


def test_integer_vectors_in_text_have_no_brackets():
    write_object(stream := io.BytesIO(), np.array([4, 4, 7], np.int32), text=True)
    assert stream.getvalue() == b"4 4 7 \n"


@pytest.mark.parametrize("key", ["", "a b", "a\n", "a\u00a0b"])
def test_a_key_that_kaldi_could_not_read_is_not_written(sh, key):
    with pytest.raises(InputError, match="not a valid key"):
        write_table("ark:out", [(key, frames(1))])
    assert not list(Path().iterdir())


def test_ranges_are_inclusive_and_never_clipped_silently(sh):
    save("t.ark", a=(matrix := frames(10, 4)))
    write("r.scp", "a t.ark:2[2:5,1:2]\nb t.ark:2[:,3:3]\nc t.ark:2[9:9]\n")
    assert_same(load("scp:r.scp"), {"a": matrix[2:6, 1:3], "b": matrix[:, 3:], "c": matrix[9:]})
    for ranges in ("0:20", "10:10", "5:2", "0:1,0:4", "1"):
        write("r.scp", f"a t.ark:2[{ranges}]\n")
        with pytest.raises(InputError, match=r"key a.*does not fit"):
            load("scp:r.scp")


def test_permissive_reading_names_and_counts_what_it_skips_and_goes_on(sh):
    save("t.ark", a=frames(2))
    write("t.scp", "a t.ark:2\nb missing.ark:2\nc t.ark:2\n")
    sh.fails("sid-copy scp:t.scp ark:out", "key b", "missing.ark")
    log = sh("sid-copy scp,p:t.scp ark:out").stderr.splitlines()
    assert list(load("out")) == ["a", "c"]
    assert "skipped b" in log[0]
    assert log[1:] == ["sid-copy: done 2, failed 1"]
    write("t.scp", "b missing.ark:2\n")
    sh.fails("sid-copy scp,p:t.scp ark:other", "all 1 items were skipped")


def test_a_failed_pipe_fails_the_command(sh):
    save("t.ark", a=frames(2))
    sh.fails("sid-copy 'ark:cat t.ark; exit 3 |' ark:out", "status 3")
    sh.fails("sid-copy 'ark,p:(cat t.ark; false) | cat |' ark:out", "status 1")
    sh.fails("sid-copy ark:t.ark 'ark:| cat >/dev/null; exit 4'", "status 4")


def test_a_failure_travels_down_a_pipe_that_has_no_pipefail(sh):
    write("bad.ark", "a [\n 1 ]\nb [\n nan ]\n")
    sh.fails(
        "set +o pipefail; sid-copy ark:bad.ark ark:- | sid-copy ark:- ark:out", "command that wrote this table failed"
    )


def test_an_scp_can_be_read_right_after_it_went_through_a_pipe(sh):
    save("t.ark", a=frames(2), b=frames(3))
    sh("""
        sid-copy ark:t.ark 'ark,scp:one.ark,| sleep 0.3; sort >one.scp' && sid-copy scp:one.scp ark:back.ark
        sid-copy ark:t.ark ark,scp:two.ark,- | sid-copy scp:- ark:piped.ark
        cmp t.ark back.ark && cmp t.ark piped.ark
    """)


def test_an_scp_as_the_only_output_names_a_file_for_each_key(sh):
    save("t.ark", a=frames(2))
    write("targets.scp", "a a.mat\n")
    sh("sid-copy ark:t.ark scp:targets.scp")
    assert_same(load("scp:targets.scp"), load("t.ark"))


def test_head_ends_a_command_quietly(sh):
    save("t.ark", **{f"u{index}": frames(1000) for index in range(30)})
    result = sh("set +o pipefail; sid-copy ark:t.ark ark,t:- | head -n 1")
    assert (result.stdout.split(), result.stderr) == (["u0", "["], "")


def test_archives_are_read_under_python_O(sh):  # noqa: N802
    write_table("ark:t.ark", [("a", frames(20))], compress=True)
    sh(f"'{sys.executable}' -O \"$(command -v sid-copy)\" ark:t.ark ark:out.ark")
    assert_same(load("out.ark"), load("t.ark"))


def test_speakers_and_their_map_must_agree(sh):
    save("t.ark", a=frames(2), b=frames(3))
    write("spk2utt", "s a\n")
    sh.fails("sid-cut --spk2utt=spk2utt ark:t.ark ark:out", "spk2utt has no line for b")
    write("spk2utt", "s b a gone\n")
    sh.fails("sid-cut --spk2utt=spk2utt ark:t.ark ark:out", "gone", "key s")
    assert "gone" in sh("sid-cut --spk2utt=spk2utt ark,p:t.ark ark:out").stderr
    assert_same(load("out"), {"s": np.vstack([frames(3), frames(2)])})


def test_a_posterior_is_not_taken_for_an_integer_vector(sh):
    def sized(form, value):
        return b"\4" + struct.pack(form, value)

    frame = sized("<i", 1) + sized("<i", 7) + sized("<f", 1)  # one (id, weight) pair
    write("post.ark", b"a \0B" + sized("<i", 2) + 2 * frame)
    write("post.scp", "a post.ark:2\n")
    for table in ("scp:post.scp", "ark:post.ark"):
        sh.fails(f"sid-copy {table} ark,t:out", "key a", "posterior")


def test_a_matrix_without_a_key_is_copied_as_the_advice_says(sh):
    write("lda.mat", " [\n 1 2\n 3 4 ]\n")
    sh.fails("sid-copy ark:lda.mat ark,t:-", "without a key", "sid-copy --binary=false FILE -", "sid-copy FILE ark:NEW")
    assert sh("sid-copy lda.mat binary.mat; sid-copy --binary=false binary.mat -").stdout.split() == list("[1234]")
    sh("sid-copy binary.mat ark:table.ark")
    assert load("table.ark")["binary"].tolist() == [[1, 2], [3, 4]]
    sh.fails("sid-copy table.ark ark,t:-", "write 'ark:table.ark'")
