"""CAM++ in 8 bits, against onnxruntime's run of the float graph. The cache in which it is kept."""

import graphlib
import logging
import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import require_test_data
from helpers import load, write
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import miniature_campplus, write_network

from speakertools.encoders.campplus.graph import quantised, quantised_network
from speakertools.encoders.campplus.rounding import MOST_WEIGHT, round_with_feedback
from speakertools.encoders.campplus.weights import read_campplus
from speakertools.encoders.onnx import as_network
from speakertools.encoders.pretrained import open_network, pools_rightly
from speakertools.identify.networks import ready_network
from speakertools.models.kernels import new_session
from speakertools.training.preparation import prepare_campplus
from speakertools.transforms.vector import unit


def features(count, frames, seed):
    """Noise whose loudness and tilt change slowly, so that the gates of the segments differ."""
    rng = np.random.default_rng(seed)
    slow = rng.normal(0, 2, (count, -(-frames // 90), 16)).repeat(90, axis=1)[:, :frames]
    return (slow + rng.normal(0, 1.5, slow.shape)).astype(np.float32)


def renamed_and_reordered(model, seed):
    rng, model = np.random.default_rng(seed), onnx.ModelProto.FromString(model.SerializeToString())
    graph = model.graph
    inner = [each.name for each in graph.initializer] + [name for node in graph.node for name in node.output]
    names = {name: str(number) for name, number in zip(inner, rng.permutation(len(inner)), strict=True)}
    del names[graph.output[0].name]
    for each in graph.initializer:
        each.name = names[each.name]
    for node in graph.node:
        node.name = ""
        node.input[:], node.output[:] = ([names.get(name, name) for name in own] for own in (node.input, node.output))
    makers = {graph.node[index].output[0]: graph.node[index] for index in rng.permutation(len(graph.node))}
    order = graphlib.TopologicalSorter({name: node.input for name, node in makers.items()}).static_order()
    nodes = [onnx.NodeProto.FromString(makers[name].SerializeToString()) for name in order if name in makers]
    del graph.node[:]
    graph.node.extend(nodes)
    return model


@settings(max_examples=6)
@given(st.integers(0, 10_000), st.integers(50, 700))
def test_the_8_bit_graph_follows_the_float_one_whatever_its_names_order_and_length(seed, frames):
    model = renamed_and_reordered(miniature_campplus(seed), seed)
    graph = quantised(read_campplus(model.graph), features(12, 250, seed)).SerializeToString()
    tests = features(8, frames, seed + 1)
    found, expected = quantised_network(graph)(tests), as_network(new_session(model.SerializeToString()))(tests)
    assert np.linalg.norm(found - expected) < 0.05 * np.linalg.norm(expected)
    # Random weights give all inputs much the same answer, so what tells them apart is compared too.
    assert np.vecdot(*(unit(each - each.mean(axis=0)) for each in (found, expected))).mean() > 0.95


@given(st.integers(0, 10_000))
def test_rounding_with_feedback_moves_the_outputs_less_than_plain_rounding(seed):
    rng = np.random.default_rng(seed)
    inputs = rng.standard_normal((500, 8)) @ rng.standard_normal((8, 40)) + 0.1 * rng.standard_normal((500, 40))
    weights = rng.uniform(-MOST_WEIGHT, MOST_WEIGHT, (20, 40))
    rounded = round_with_feedback(weights, np.cov(inputs.T))
    assert (rounded == rounded.round().clip(-MOST_WEIGHT, MOST_WEIGHT)).all()
    assert (inputs @ (rounded - weights).T).std() < 0.7 * (inputs @ (weights.round() - weights).T).std()


def test_a_graph_of_another_form_stays_in_floats_and_the_reason_is_given(sh, caplog):
    write_network("tiny.onnx")
    with caplog.at_level(logging.WARNING):
        prepared = prepare_campplus(open_network(Path("tiny.onnx")))
    assert not prepared.quantised
    assert "float network, since its graph has a form that we cannot read" in caplog.text
    assert np.linalg.norm(prepared.nuisances, axis=0).max() > 0.1


@pytest.fixture
def campplus():
    return require_test_data() / "models/campplus.onnx"


def test_the_probe_notices_a_last_pooling_window_that_counts_the_missing_frames(sh, campplus):
    right, model = open_network(campplus), onnx.load(campplus)
    for node in (node for node in model.graph.node if node.op_type == "AveragePool"):
        # Padding that is counted does to a short input what the older versions of onnxruntime do.
        del node.attribute[:]
        wrong = {"kernel_shape": [100], "strides": [100], "pads": [0, 99], "count_include_pad": 1}
        node.attribute.extend(onnx.helper.make_attribute(*each) for each in wrong.items())
    assert pools_rightly(right)
    assert not pools_rightly(replace(right, network=as_network(new_session(model.SerializeToString()))))


def test_jobs_prepare_a_read_only_copy_once_and_a_kill_leaves_nothing_half_made(sh, campplus):
    os.mkdir("models")
    onnx.save(renamed_and_reordered(onnx.load(campplus), 0), "models/campplus.onnx")
    takes = sorted(campplus.parents[1].glob("corpora/LibriSpeech/dev-other/*/*/*-0000.*"))[:10]
    write("wav.scp", "".join(f"{take.stem} {take}\n" for take in takes))
    sh("chmod -R a-w models")
    sh.env |= {"SID_MODELS": "models", "SID_CACHE": "cache"}

    killed = sh.start("exec sid-embed scp:wav.scp ark:never 2>killed.log")
    while killed.poll() is None and not (Path("killed.log").exists() and "preparing" in Path("killed.log").read_text()):
        time.sleep(0.1)
    killed.kill()
    assert killed.wait() < 0
    assert not list(Path("cache").glob("*.h5"))

    jobs = [sh.start(f"sid-embed scp:wav.scp ark:{job}.ark 2>{job}.log") for job in (1, 2)]
    assert [job.wait() for job in jobs] == [0, 0]
    assert sh("cat 1.log 2.log").stdout.count("preparing") == 1
    assert os.listdir("models") == ["campplus.onnx"]
    assert Path("1.ark").read_bytes() == Path("2.ark").read_bytes()

    assert "preparing" not in sh("sid-embed --precision=float scp:wav.scp ark:float.ark").stderr
    cosines = np.vecdot(*(np.array(list(load(name).values())) for name in ("1.ark", "float.ark")))
    assert cosines.min() > 0.93
    # Where 8 bits are not faster, both runs are the float network.
    assert (cosines.max() < 0.9999) == ("precision\tint8" in sh("sid-info cache/*.h5").stdout.replace(" ", "\t"))

    sh("chmod u+w models; sid-model remove campplus")
    assert not list(Path("cache").glob("*.h5"))


def test_the_float_precision_is_the_file_as_it_is(campplus, monkeypatch):
    monkeypatch.setenv("SID_PRECISION", "float")
    frames = np.tile(features(1, 130, 0), 5)
    np.testing.assert_allclose(
        ready_network(campplus).encoder.network(frames), open_network(campplus).network(frames), atol=1e-4
    )
