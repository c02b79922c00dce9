"""Seeded fuzzing of every route of the review server, through an in-process client."""

import json
import random
import shutil
from dataclasses import dataclass, field, replace
from urllib.parse import quote

import pytest
import soundfile
from starlette.testclient import TestClient

from fxplugins import read_labels
from fxplugins.formats.review import read_review
from fxplugins.moments.lists import read_moments
from fxplugins.web.review.app import MAX_REQUEST_BYTES, create_app, create_routes
from helpers.web import EVENT, MOMENT, SAMPLE_RATE, TOKEN, create_session

RECORDING_SECONDS = 8
SAMPLES_PER_MUTATION = 6
RECORDING = "/api/recordings/{recording_id}"
ROUTES = sorted((method, route.path_format) for route in create_routes() for method in route.methods - {"HEAD"})
SHORT_MOMENT = MOMENT | {"start": 1, "end": 3, "score": 1, "kept": True}
DETECTED_EVENT = EVENT | {"detection": {"start": 4, "end": 5, "label": "applause"}}


def create_action(**items):
    return {"changes": {item_id: {"before": None, "after": item} for item_id, item in items.items()}}


# The POST routes that ignore their body have None.
VALID_BODIES = {
    f"{RECORDING}/review": create_action(a=DETECTED_EVENT, b=SHORT_MOMENT, c={"type": "range", "start": 0, "end": 2}),
    f"{RECORDING}/renditions/{{rendition}}": None,
    f"{RECORDING}/analysis": None,
    f"{RECORDING}/search": {"start": 1, "end": 2},
    f"{RECORDING}/suggestions": None,
    f"{RECORDING}/export": {"target": "csv"},
    "/api/training": {"label": "knock"},
    "/api/installation": {"label": "knock"},
}
INVALID_VALUES = {
    "start": [-1, 1e9, 10**400, float("nan"), float("inf"), "1", None, True, [], {}],
    "end": [-1, 1e9, float("nan"), "2", None, [2]],
    "label": ["", "x" * 201, "\ud800", 1, None, ["a"]],
    "target": ["", "CSV", "../reel", "json", "\0", 1, None],
    "type": ["", "interval", 1, None],
    "verdict": ["", "open", "\ud800", 1, None],
    "title": ["x" * 1001, "\udfff", 1, None],
    "position": [float("nan"), 10**400, "0", None],
    "score": [float("-inf"), "1", None],
    "kept": [1, "true", None],
    **{name: [1, "", [], {"a": 1}] for name in ("changes", "before", "after", "detection")},
}
# Bodies that have the right types, and values that the route cannot use.
INVALID_BODIES = {
    f"{RECORDING}/review": [
        *(create_action(a=EVENT | {"label": label}) for label in (" ", "?", "laughter? ")),
        create_action(a=EVENT | {"end": 1}),
        create_action(a=SHORT_MOMENT | {"end": 1}),
        create_action(**{"": EVENT}),
        create_action(**{"x" * 101: EVENT}),
    ],
    f"{RECORDING}/search": [{"start": 1, "end": end} for end in (0, 1, 62)],
    "/api/training": [{"label": label} for label in (" ", "knock?", "a\nb", "x" * 81)],
    "/api/installation": [{"label": "laughter"}, {"label": "../knock"}],
}
INVALID_SEGMENTS = ["-1", "1.5", "1e3", "9" * 5000, "%00", "%ff", "%ED%A0%80", "..%2F..", "%0A", "ORIGINAL", "360000"]
EDGE_STRINGS = ["\0", "\n", "a\tb", "\u2028", "../..", "a/b", "=1+1", "<b>&", "%s{}", "é" * 80, "\U0001f600", "\ufffe"]
EDGE_NUMBERS = [0, -0.0, 5e-324, 1.0000001, RECORDING_SECONDS, 61, 3_600_000, 1e308, -1e308]
RANGE_PARTS = ["bytes=", "bytes=", "-", "-", ",", "0", "7", "9" * 30, " ", "x", "="]
EXPORT_TARGETS = ["clips", "csv", "youtube", "srt", "edl", "fcpxml", "premiere", "otio"]


@dataclass(frozen=True)
class Request:
    method: str
    template: str
    path_parameters: dict
    query: str = f"token={TOKEN}&label=knock"
    headers: dict = field(default_factory=dict)
    body: bytes = b""


class Server:
    """The application, on one recording with the default pack."""

    def __init__(self, path):
        self.session = create_session([path], reactions=None)
        [self.recording] = self.session.recordings.values()
        self.client = TestClient(create_app(self.session, TOKEN), "http://127.0.0.1", follow_redirects=False)

    def create_request(self, method, template, body=None):
        """Return a well-formed request, unless `body` is given and invalid."""
        parameters = {"recording_id": self.recording.id, "name": "review/main.js", "rendition": "original", "index": 0}
        if body is None and method == "POST":
            body = VALID_BODIES[template]
        return Request(method, template, parameters, body=b"" if body is None else encode_json(body))

    def send_request(self, request):
        url = f"{request.template.format_map(request.path_parameters)}?{request.query}"
        return self.client.request(request.method, url, headers=request.headers, content=request.body)

    def reset_review(self):
        """Replace the review file with one that has an event and a moment, and delete the exports."""
        shutil.rmtree(self.session.output_directory, ignore_errors=True)
        self.recording.log.path.unlink(missing_ok=True)
        action = create_action(event=EVENT, moment=SHORT_MOMENT)
        assert self.send_request(self.create_request("POST", f"{RECORDING}/review", action)).status_code == 200

    def assert_review_is_readable(self):
        log, registry = self.recording.log, self.session.detector.registry
        review = read_review(log.path)
        assert review.items == log.read_snapshot()[1].items
        assert len(read_labels(log.path, registry)) >= len(review.get_accepted_events())
        assert len(read_moments(log.path, registry)) == len(review.moments)


@pytest.fixture(scope="module")
def server(samples, tmp_path_factory):
    path = tmp_path_factory.mktemp("fuzz") / "show.wav"
    soundfile.write(path, samples[: RECORDING_SECONDS * SAMPLE_RATE], SAMPLE_RATE)
    return Server(path)


def encode_json(value):
    return json.dumps(value).encode()


def generate_text(generator):
    code_points = (generator.randrange(generator.choice([0x80, 0xD800])) for _ in range(generator.randint(1, 12)))
    return "".join(map(chr, code_points))


def iter_field_mutations(body, get_values):
    """Yield copies of `body` with one field, at any depth, set to each of `get_values(name, value)`."""
    for name, value in body.items():
        nested = iter_field_mutations(value, get_values) if isinstance(value, dict) else []
        for replacement in (*get_values(name, value), *nested):
            yield body | {name: replacement}


def iter_malformed_requests(request, generator):
    """Yield copies of `request` that each have one fault."""
    for query in ("", "token", f"token={TOKEN}x", "token=%ff%00", f"token={quote(generate_text(generator))}"):
        yield replace(request, query=query)
    for name in ("Host", "Origin"):
        for value in ("", "null", "[", "127.0.0.1:x", quote(generate_text(generator))):
            yield replace(request, headers={name: value})
    for method in ("PUT", "DELETE", "OPTIONS"):
        yield replace(request, method=method)
    yield replace(request, template=request.template + "x/")
    if request.template != "/":
        yield replace(request, template=request.template + "/")
    if request.template == "/api/verdict-counts":
        yield replace(request, query=f"token={TOKEN}")
    for name in request.path_parameters:
        if f"{{{name}}}" in request.template:
            random_segments = ["x" + quote(generate_text(generator), safe="") for _ in range(SAMPLES_PER_MUTATION)]
            for segment in INVALID_SEGMENTS + random_segments:
                yield replace(request, path_parameters=request.path_parameters | {name: segment})
    if request.body:
        for body in iter_malformed_bodies(request, generator):
            yield replace(request, body=body)


def iter_malformed_bodies(request, generator):
    yield from (b"", b"{}", b"[]", b"null", request.body * 2, request.body.decode().encode("utf-16"))
    yield b'{"unknown":' + b"[" * 100_000
    yield request.body + b" " * MAX_REQUEST_BYTES
    for _ in range(SAMPLES_PER_MUTATION):
        yield request.body[: generator.randrange(len(request.body))]
        yield generator.randbytes(generator.randint(1, 40))
    mutations = iter_field_mutations(json.loads(request.body), lambda name, _: INVALID_VALUES.get(name, []))
    yield from map(encode_json, [*mutations, *INVALID_BODIES.get(request.template, [])])


def iter_mutated_requests(request, generator):
    """Yield copies of `request` with random changes, which may or may not be valid."""
    for _ in range(SAMPLES_PER_MUTATION):
        text = quote(generator.randbytes(generator.randint(0, 8)))
        headers = {"Range": "".join(generator.choices(RANGE_PARTS, k=4)), "Content-Type": text}
        yield replace(request, query=f"token={TOKEN}&label={text}&revision={text}&{text}", headers=headers)
        if request.body:
            body = bytearray(request.body)
            body[generator.randrange(len(body))] = generator.randrange(128)
            yield replace(request, body=bytes(body))
    if request.body and request.template != f"{RECORDING}/review":
        for body in iter_field_mutations(json.loads(request.body), get_edge_values):
            yield replace(request, body=encode_json(body))


def get_edge_values(name, value):
    if isinstance(value, str):
        return [] if name in {"type", "verdict"} else EDGE_STRINGS
    return EDGE_NUMBERS if type(value) is int else []


@pytest.mark.parametrize(("method", "template"), ROUTES)
def test_malformed_requests_get_4xx_and_leave_the_review_file_unchanged(server, capfd, method, template):
    server.reset_review()
    expected_content = server.recording.log.path.read_bytes()
    for request in iter_malformed_requests(server.create_request(method, template), random.Random(method + template)):
        assert 400 <= server.send_request(request).status_code < 500, request
    assert server.recording.log.path.read_bytes() == expected_content
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("method", "template"), ROUTES)
def test_mutated_requests_get_no_5xx_and_leave_the_review_file_readable(server, capfd, method, template):
    server.reset_review()
    request = server.create_request(method, template)
    # No class has been trained, so none can be installed.
    assert server.send_request(request).status_code == (400 if template == "/api/installation" else 200)
    for mutated_request in iter_mutated_requests(request, random.Random(method + template)):
        assert server.send_request(mutated_request).status_code < 500, mutated_request
    server.assert_review_is_readable()
    # A job reports an unexpected exception in a response of status 200, and prints its traceback.
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("item", [DETECTED_EVENT, SHORT_MOMENT], ids=["event", "moment"])
def test_saved_edge_values_cause_no_unexpected_error_in_readers_or_jobs(server, capfd, item):
    generator = random.Random(item["type"])
    saved_count = 0
    for mutated_item in iter_field_mutations(item, get_edge_values):
        server.reset_review()
        action = server.create_request("POST", f"{RECORDING}/review", create_action(a=mutated_item))
        status_code = server.send_request(action).status_code
        assert status_code in {200, 400}, mutated_item
        server.assert_review_is_readable()
        if status_code == 200:
            saved_count += 1
            body = {"target": generator.choice(EXPORT_TARGETS)}
            for route in ("suggestions", "export"):
                response = server.send_request(server.create_request("POST", f"{RECORDING}/{route}", body))
                assert response.status_code == 200, mutated_item
        assert capfd.readouterr().err == "", mutated_item
    assert saved_count > len(EDGE_STRINGS)
