"""The worker's side of the protocol, tested without the shim."""

import io
import struct

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fxplugins
import fxvamp
from fxvamp.native.analysis import PaddingRemover, serve_request
from fxvamp.native.protocol import AUDIO_HEADER, CHUNK_FRAMES, PROTOCOL, REPLY_HEADER, REQUEST_HEADER
from helpers.vamp_hosts import iter_mutations, synthesise_match

pytestmark = pytest.mark.usefixtures("court")


def encode_request(descriptor, audio, protocol=PROTOCOL, channels=1, block=1024, size=None, rate=8000):
    text = msgspec.json.encode(descriptor)
    request = REQUEST_HEADER.pack(protocol, channels, block, size or len(text), rate) + text
    values = np.float32([parameter.default for parameter in descriptor.parameters]).tobytes()
    return request + values + AUDIO_HEADER.pack(len(audio), 0, 0) + audio.tobytes() + AUDIO_HEADER.pack(0, 0, 0)


def get_last_reply(sent, registry):
    """Return the failure flag and payload of the last reply, after checking the framing of all replies."""
    serve_request(io.BytesIO(sent), sink := io.BytesIO(), registry)
    received, replies = io.BytesIO(sink.getvalue()), []
    while header := received.read(REPLY_HEADER.size):
        failed, size = REPLY_HEADER.unpack(header)
        replies.append((failed, received.read(size)))
        assert len(replies[-1][1]) == size
    assert [failed for failed, _ in replies[:-1]] == [False] or (len(replies) == 1 and replies[0][0])
    return replies[-1]


def test_fuzzed_requests_get_features_or_an_error_that_names_its_cause():
    original, registry = (
        encode_request(fxvamp.describe("court"), synthesise_match(8000)[8000:8900]),
        fxplugins.Registry(),
    )
    assert not get_last_reply(original, registry)[0]
    replies = [get_last_reply(mutated, registry) for mutated in iter_mutations(original, 1000, seed=3)]
    errors = {message.decode() for failed, message in replies if failed}
    assert len(errors) > 20
    # Only an unexpected exception is reported with its type name.
    assert [error for error in errors if error.partition(":")[0].endswith(("Error", "Warning"))] == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"protocol": PROTOCOL + 1}, b"another version"),
        ({"channels": 2**32 - 1}, b"4294967295 channels"),
        ({"block": 0}, b"blocks of 0"),
        ({"rate": float("nan")}, b"nan Hz"),
        ({"size": 2**32 - 1}, b"descriptor is over"),
        ({"audio": np.ones(CHUNK_FRAMES + 1, np.float32)}, b"the maximum is"),
    ],
)
def test_sizes_past_the_limits_are_refused(change, cause):
    sent = encode_request(fxvamp.describe("court"), **{"audio": np.ones(10, np.float32)} | change)
    failed, message = get_last_reply(sent, fxplugins.Registry())
    assert failed
    assert cause in message


def test_outdated_descriptor_keeps_its_outputs_after_a_class_is_disabled():
    previous, registry = fxvamp.describe("court"), fxplugins.Registry()
    registry.set_enabled(["court/hit"], False)
    for output, count in [("hits", 0), ("hit-confidence", 0), ("confidence", 80), ("events", 1)]:
        descriptor = msgspec.structs.replace(previous, outputs=(previous.get_output(output),))
        failed, features = get_last_reply(encode_request(descriptor, synthesise_match(8000)[:64000]), registry)
        assert (failed, *struct.unpack_from("=I", features)) == (False, count)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.lists(st.sampled_from([0, 0, 0, 1]), min_size=1), min_size=1), st.integers(1, 9))
def test_only_the_last_blocks_trailing_zeros_are_dropped(chunks, block):
    remover, original = PaddingRemover(block), [sample for chunk in chunks for sample in chunk]
    output = np.hstack([remover.push(np.float32([[0] * len(chunk), chunk])) for chunk in chunks])
    assert output[1].tolist() == original[: max(len(np.trim_zeros(original, "b")), len(original) - block)]
