"""The wire protocol between the shim and its worker. Numbers are in native byte order.

The shim sends a request, then audio, then an audio header with a frame count of 0. The worker replies to the
request with its timeout, and at the end with the features. It may reply with an error at any time.
"""

import math
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BufferedIOBase

import msgspec
import numpy as np
from numpy.typing import NDArray

from fxplugins import FxError, replace_control_characters
from fxvamp.descriptor import Descriptor
from fxvamp.features import Features

type Samples = NDArray[np.float32]

# Installed shims and manifests have this version. Increment it for an incompatible change to either.
PROTOCOL = 1
SOCKET_DESCRIPTOR = 3
DEFAULT_TIMEOUT_SECONDS = 30
MAX_CHANNELS = 64
CHUNK_FRAMES = 1 << 16
MAX_BLOCK_FRAMES = 1 << 24
MAX_DESCRIPTOR_BYTES = 1 << 22
# Protocol, channels, the host's block size, the descriptor's size and the rate; then the descriptor and parameters.
REQUEST_HEADER = struct.Struct("=IIIIf")
# Frames, and the time of the host's first block in seconds and nanoseconds; then each channel's samples.
AUDIO_HEADER = struct.Struct("=Iii")
# Whether the worker failed, and the size of the message or the features that follow.
REPLY_HEADER = struct.Struct("=II")
# The payload of the first reply: the shim's timeout in seconds, unless FXPLUGINS_VAMP_TIMEOUT is set.
TIMEOUT = struct.Struct("=I")
_NANOSECONDS_PER_SECOND = 10**9
_FLOAT32_BYTES = 4


class ProtocolError(FxError):
    """A message from the shim violates the protocol."""


@dataclass(frozen=True)
class Request:
    descriptor: Descriptor
    parameters: dict[str, float]
    channel_count: int
    block_size: int
    sample_rate: float


def encode_string(value: str) -> bytes:
    return replace_control_characters(value).encode() + b"\0"


def _read_exactly(source: BufferedIOBase, size: int) -> bytearray:
    data = bytearray(size)
    if source.readinto(data) != size:
        raise ProtocolError("the host closed the connection in the middle of a message")
    return data


def read_request(source: BufferedIOBase) -> Request:
    protocol, channel_count, block_size, descriptor_bytes, sample_rate = REQUEST_HEADER.unpack(
        _read_exactly(source, REQUEST_HEADER.size)
    )
    if protocol != PROTOCOL:
        raise ProtocolError("the plugin is from another version of fxplugins; run `fxplugins vamp install`")
    if not (0 < channel_count <= MAX_CHANNELS and 0 < block_size <= MAX_BLOCK_FRAMES and 0 < sample_rate < math.inf):
        raise ProtocolError(
            f"unsupported audio: {channel_count} channels at {sample_rate:g} Hz in blocks of {block_size}"
        )
    if descriptor_bytes > MAX_DESCRIPTOR_BYTES:
        raise ProtocolError(f"the plugin's descriptor is over {MAX_DESCRIPTOR_BYTES} bytes")
    try:
        descriptor = msgspec.json.decode(_read_exactly(source, descriptor_bytes), type=Descriptor)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ProtocolError(f"the plugin's descriptor is damaged ({error}); run `fxplugins vamp install`") from error
    values = np.frombuffer(_read_exactly(source, _FLOAT32_BYTES * len(descriptor.parameters)), np.float32)
    # Converting through str makes a host's float32 0.1 equal to the command line's 0.1.
    parameters = {
        parameter.identifier: float(str(value)) for parameter, value in zip(descriptor.parameters, values, strict=True)
    }
    return Request(descriptor, parameters, channel_count, block_size, sample_rate)


def read_audio(source: BufferedIOBase, channel_count: int) -> Iterator[tuple[Samples, float]]:
    """Yield (channels, n) samples until the audio ends, each with the timestamp of the host's first block."""
    while True:
        frame_count, seconds, nanoseconds = AUDIO_HEADER.unpack(_read_exactly(source, AUDIO_HEADER.size))
        if not frame_count:
            return
        if frame_count > CHUNK_FRAMES:
            raise ProtocolError(f"a message has {frame_count} frames; the maximum is {CHUNK_FRAMES}")
        samples = np.frombuffer(_read_exactly(source, _FLOAT32_BYTES * channel_count * frame_count), np.float32)
        yield samples.reshape(channel_count, frame_count), seconds + nanoseconds / _NANOSECONDS_PER_SECOND


def encode_features(features: Features, start_time: float) -> bytes:
    """Return the count, each start and duration as (seconds, nanoseconds), all the values, and all the labels."""
    times = np.rint(
        np.column_stack([features.starts + start_time, features.durations]) * _NANOSECONDS_PER_SECOND
    ).astype(np.int64)
    # Both parts of a Vamp time carry its sign.
    nanoseconds = np.fmod(times, _NANOSECONDS_PER_SECOND)
    pairs = np.stack([(times - nanoseconds) // _NANOSECONDS_PER_SECOND, nanoseconds], axis=-1).astype(np.int32)
    labels = b"".join(map(encode_string, features.labels)) if any(features.labels) else bytes(len(features.labels))
    return struct.pack("=I", len(pairs)) + pairs.tobytes() + features.values.tobytes() + labels


def send_reply(sink: BufferedIOBase, parts: Iterable[bytes] = (), *, failed: bool = False) -> None:
    parts = list(parts)
    sink.writelines([REPLY_HEADER.pack(failed, sum(map(len, parts))), *parts])
    sink.flush()
