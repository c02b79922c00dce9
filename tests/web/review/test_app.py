"""The review server's HTTP interface."""

import json
import os
import shutil
import threading
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import pytest

from fxplugins import Registry, read_labels
from fxplugins.formats.review import get_review_path
from fxplugins.web.review.app import MAX_REQUEST_BYTES
from helpers.browser import TIMEOUT_SECONDS
from helpers.web import CHIRP_TIMES, EVENT, MOMENT, TOKEN, create_session, read_verdicts, run_server, write_chirps


class Client:
    def __init__(self, url, session):
        self.address = urlsplit(url).netloc
        self.session = session
        [self.recording] = session.recordings.values()
        self.base = f"/api/recordings/{self.recording.id}"

    def open_response(self, path, body=None, headers=(), token=TOKEN):
        connection = HTTPConnection(self.address, timeout=TIMEOUT_SECONDS)
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        headers = {"Connection": "close", **dict(headers)}
        connection.request("GET" if body is None else "POST", f"{path}?token={token}", content, headers)
        return connection.getresponse()

    def request(self, path, body=None, **options):
        with self.open_response(path, body, **options) as response:
            return response.status, response.read()

    def run_job(self, path, body):
        return json.loads(self.request(path, body)[1].splitlines()[-1])

    def create_items(self, **items):
        changes = {item_id: {"before": None, "after": item} for item_id, item in items.items()}
        return self.request(f"{self.base}/review", {"changes": changes})


@pytest.fixture
def client(wav, tmp_path):
    # The name is not UTF-8.
    session = create_session([tmp_path / shutil.copy(wav, tmp_path / os.fsdecode(b"caf\xe9.wav"))])
    with run_server(session) as url:
        yield Client(url, session)


def test_routes_require_the_token_and_a_loopback_host_and_the_same_origin(client):
    action = {"changes": {"a": {"before": None, "after": EVENT}}}
    routes = [
        ("/", None),
        ("/static/review/main.js", None),
        (client.base, None),
        (f"{client.base}/renditions/original", None),
        (f"{client.base}/review", action),
    ]
    refused_options = [
        {"token": ""},
        {"token": "%C3%A9"},
        {"headers": {"Host": "example.test"}},
        {"headers": {"Host": "127.0.0.1.example.test"}},
        {"headers": {"Origin": "http://example.test"}},
        {"headers": {"Origin": "http://127.0.0.1"}},
        {"headers": {"Origin": "null"}},
    ]
    for path, body in routes:
        assert [client.request(path, body, **options)[0] for options in refused_options] == [403] * len(refused_options)
        assert not client.recording.log.path.exists()
        assert client.request(path, body, headers={"Origin": f"http://{client.address}"})[0] == 200


def test_only_the_inputs_are_served(client, tmp_path):
    (tmp_path / "private.wav").write_text("private")
    for name in ("../private.wav", quote(str(tmp_path / "private.wav"), safe=""), "..%2F..%2Freport.py"):
        for prefix in ("", "/static", "/api/recordings", f"{client.base}/renditions"):
            assert client.request(f"{prefix}/{name}")[0] == 404
    response = client.request(f"{client.base}/renditions/original", headers={"Range": "bytes=8-11"})
    assert response == (206, b"WAVE")


def test_oversized_request_is_refused(client):
    headers = {"Content-Length": str(MAX_REQUEST_BYTES + 1)}
    assert client.request(f"{client.base}/review", b"", headers=headers)[0] == 413


def test_damaged_review_file_is_reported_and_not_modified(client):
    client.recording.log.path.write_text("my notes\n")
    status, message = client.create_items(a=EVENT)
    assert status == 500
    assert b"invalid review header" in message
    assert client.recording.log.path.read_text() == "my notes\n"


def test_saved_actions_are_read_as_labels(client):
    client.create_items(a=EVENT)
    assert read_verdicts(client.recording.path) == [(4, 6, "laughter", "accepted")]
    assert "laughter" in {event.label for event in read_labels(get_review_path(client.recording.path))}


def test_rejected_detections_are_not_suggested_as_moments(client):
    def get_suggested_labels():
        return {moment["label"] for moment in client.run_job(f"{client.base}/suggestions", {})["result"]}

    client.create_items(a=EVENT | {"start": 22, "end": 25, "label": "applause", "verdict": "rejected"})
    assert get_suggested_labels() == {"laughter"}


@pytest.mark.parametrize(("target", "pattern"), [("csv", "*.csv"), ("fcpxml", "*.fcpxml"), ("clips", "clips/*.wav")])
def test_export_has_the_kept_moments_in_the_order_of_the_edit(client, target, pattern):
    assert "nothing to export" in client.run_job(f"{client.base}/export", {"target": target})["error"]
    client.create_items(
        a=MOMENT,
        b=MOMENT | {"start": 2, "end": 5, "position": 1, "title": "Opening"},
        c=MOMENT | {"start": 9, "end": 12, "position": 2, "title": "Dropped", "kept": False},
    )
    assert "Exported to" in client.run_job(f"{client.base}/export", {"target": target})["result"]
    paths = sorted(client.session.output_directory.glob(f"*/{pattern}"))
    text = " ".join(path.name if target == "clips" else path.read_text() for path in paths).lower()
    assert text.index("finale") < text.index("opening")
    assert "dropped" not in text


def test_class_can_be_installed_only_after_training(tmp_path):
    session = create_session([write_chirps(tmp_path / "chirps.wav", seed=1)], reactions=None)
    body = {"label": "chirp"}
    with run_server(session) as url:
        client = Client(url, session)
        client.create_items(**{str(time): EVENT | body | {"start": time, "end": time + 1} for time in CHIRP_TIMES[:3]})
        assert client.request("/api/installation", body)[0] == 400
        assert client.run_job("/api/training", body)["result"]["label"] == "chirp"
        assert "highlights/chirp" not in Registry().classes
        assert "Installed in" in client.run_job("/api/installation", body)["result"]
    assert "highlights/chirp" in Registry().classes


def test_disconnecting_during_an_upload_prints_no_traceback(wav, capfd):
    session = create_session([wav])
    with run_server(session) as url:
        client = Client(url, session)
        connection = HTTPConnection(client.address, timeout=TIMEOUT_SECONDS)
        headers = {"Content-Length": "100", "Expect": "100-continue"}
        connection.request("POST", f"{client.base}/review?token={TOKEN}", b"", headers)
        # The server sends this line when the route starts to read the body.
        assert connection.sock.recv(100).startswith(b"HTTP/1.1 100")
        connection.close()
    assert capfd.readouterr().err == ""


def test_disconnecting_cancels_a_job(client):
    has_started, has_stopped = threading.Event(), threading.Event()

    def detect_forever(detector, path, progress):
        try:
            has_started.set()
            while not has_stopped.wait(0.01):
                progress(1, 2)
        finally:
            has_stopped.set()

    client.session.run_detector = detect_forever
    with client.open_response(f"{client.base}/analysis", {}) as response:
        assert {"progress": 0.5} in map(json.loads, response)
    assert has_started.is_set()
    assert has_stopped.wait(TIMEOUT_SECONDS)
