"""sid-model, against a server on the loopback address that answers as the hub does, and once against the hub."""

import hashlib
import http.server
import os
import socket
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from conftest import require_test_data
from helpers import write

from speakertools.encoders.pretrained import NETWORKS

CONTENTS = {name: name.encode() * 5000 for name in NETWORKS}
# The command, with the pins of these small files in place of the real ones. They cannot be prepared.
COMMAND = """
import dataclasses, hashlib
from speakertools.cli import model
from speakertools.encoders.pretrained import NETWORKS
for name, network in NETWORKS.items():
    data = name.encode() * 5000
    NETWORKS[name] = dataclasses.replace(network, size=len(data), sha256=hashlib.sha256(data).hexdigest())
model.ready_campplus = lambda: print('prepared')
model.ready_segmentation = lambda path: None
model.main()
"""


class Hub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.path, self.headers.get("Authorization")))
        places = {f"/{each.repository}/resolve/{each.revision}/{each.file}": name for name, each in NETWORKS.items()}
        name = places.get(self.path)
        answer = self.server.answers.get(name, 404)
        data = answer if isinstance(answer, bytes) else b""
        self.send_response(200 if data else answer)
        self.send_header("Content-Length", str(len(data)))
        if data:
            self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
            self.send_header("X-Repo-Commit", NETWORKS[name].revision)
        self.end_headers()
        return data

    def do_GET(self):
        if callable(answer := self.server.answers["campplus"]):
            answer(self)
        else:
            self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(sh):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.answers, server.requests = dict(CONTENTS), []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        write("home/model.py", COMMAND)
        sh.env = {
            name: value
            for name, value in sh.env.items()
            if not name.lower().endswith("_proxy") and not name.startswith("HF_")
        }
        sh.env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": "home/hf", "HF_TOKEN": "secret"}
        sh.env["SID_MODELS"] = "home/my models"
        yield server
        server.shutdown()


def installed():
    return {path.name: path.read_bytes() for path in Path("home/my models").glob("*")}


def test_get_list_and_remove(sh, hub):
    result = sh("python home/model.py get")
    assert result.stdout == "prepared\n"
    assert all(word in result.stderr for word in ("MB", "Apache-2.0", "MIT"))
    assert installed() == {f"{name}.onnx": data for name, data in CONTENTS.items()}
    assert {token for _, token in hub.requests} == {None}
    hub.requests.clear()
    assert sh("python home/model.py get; python home/model.py list").stdout.count("\tinstalled\t") == 2
    assert not hub.requests
    sh("sid-model remove segmentation")
    assert list(installed()) == ["campplus.onnx"]
    assert sh("sid-model remove; sid-model list").stdout.count("\tmissing\t") == 2
    sh.fails("sid-model remove campplus", "does not hold")


@pytest.mark.parametrize(
    ("answer", "phrase"),
    [(b"x" * 60000, "wrong checksum"), (403, "answered 403"), (404, "answered 404")],
    ids=["changed", "403", "404"],
)
def test_a_refusal_or_a_wrong_file_costs_only_that_network(sh, hub, answer, phrase):
    for failing, other in ("segmentation", "campplus"), ("campplus", "segmentation"):
        hub.answers = {**CONTENTS, failing: answer}
        sh.fails("python home/model.py get", f"cannot get {failing}", phrase, "try again")
        assert installed() == {f"{other}.onnx": CONTENTS[other]}
        sh("sid-model remove")


def test_offline_is_one_line(sh, hub):
    with socket.socket() as closed:  # bound, but not listening
        closed.bind(("127.0.0.1", 0))
        sh.fails(
            f"HF_ENDPOINT=http://127.0.0.1:{closed.getsockname()[1]} sid-model get", "cannot be reached", "HF_ENDPOINT"
        )
    sh.fails("HF_HUB_OFFLINE=1 sid-model get campplus", "offline mode", "unset HF_HUB_OFFLINE")
    assert (installed(), hub.requests) == ({}, [])


@pytest.mark.parametrize(
    ("variable", "value"),
    [("http_proxy", "http://ann:hidden@{}"), ("ALL_PROXY", "socks4://{}"), ("HTTP_PROXY", "http://127.0.0.1:port")],
)
def test_a_bad_proxy_is_named_and_its_password_is_not(sh, hub, variable, value):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        setting = f"{variable}={value.format(f'127.0.0.1:{closed.getsockname()[1]}')}"
        assert "hidden" not in sh.fails(f"{setting} sid-model get", f"the proxy in {variable.upper()}").stderr


def test_a_proxy_that_wants_a_password_is_told_from_a_server_that_fails(sh, hub):
    hub.answers["campplus"] = lambda request: request.send_error(407)
    sh.fails("http_proxy=$HF_ENDPOINT sid-model get", "the proxy in HTTP_PROXY answered 407")
    hub.answers["campplus"] = lambda request: request.send_error(503)
    sh.fails("http_proxy=$HF_ENDPOINT no_proxy=127.0.0.1 sid-model get", "the server answered 503")


def test_a_download_stops_at_its_pinned_size(sh, hub):
    sent = []

    def send_far_too_much(request):
        request.send_response(200)
        request.end_headers()
        with suppress(OSError):
            for _ in range(500):
                sent.append(request.wfile.write(bytes(1 << 20)))

    hub.answers["campplus"] = send_far_too_much
    sh.fails("python home/model.py get campplus", "larger than its 40000 bytes")
    assert len(sent) < 50  # what the system's buffers take
    assert installed() == {}


def test_a_download_that_breaks_off_or_is_killed_leaves_nothing_behind(sh, hub):
    has_begun, may_end = threading.Event(), threading.Event()

    def send_a_part(request):
        request.send_response(200)
        request.send_header("Content-Length", "40000")
        request.end_headers()
        request.wfile.write(CONTENTS["campplus"][:20000])
        has_begun.set()
        may_end.wait(30)

    hub.answers["campplus"] = send_a_part
    process = sh.start("exec python home/model.py get 2>/dev/null")
    assert has_begun.wait(30)
    process.kill()
    process.wait()
    may_end.set()
    assert len(os.listdir("home/my models")) == 1
    sh.fails("python home/model.py get", "broke off")
    assert installed() == {}


def test_downloads_at_the_same_time_both_succeed(sh, hub):
    processes = [sh.start("python home/model.py get 2>/dev/null") for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert (len(installed()), len(hub.requests)) == (2, 2)


def test_no_other_command_goes_online(here, hub):
    here("sid-enroll people new.h5; sid-identify new.h5 clips; sid-model list")
    here.fails("sid-enroll --encoder=campplus people other.h5", "sid-model get")
    assert not hub.requests


@pytest.mark.skipif(not os.environ.get("SID_REQUIRE_TOOLS"), reason="it goes online, which only CI may")
def test_the_segmentation_network_comes_from_the_real_hub_and_gives_the_turns_of_the_earlier_file(sh):
    data = require_test_data()
    assert "segmentation\tinstalled\t" in sh("export SID_MODELS=new; sid-model get segmentation; sid-model list").stdout
    new, earlier = (
        sh(f"sid-diarize --encoder=builtin --segmentation={folder}/segmentation.onnx {data}/meetings/dev00.flac").stdout
        for folder in ("new", data / "models")
    )
    assert new.count("SPEAKER") >= 2
    assert new == earlier
