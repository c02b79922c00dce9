"""Serves one analysis for a Vamp host, from its request to the features."""

import math
import time
from contextlib import suppress
from io import BufferedIOBase

import numpy as np

from fxplugins import Detector, Registry, format_error
from fxplugins.cli import print_message, report_failures
from fxvamp.features import extract_host_features
from fxvamp.native.prefetch import prefetch_items
from fxvamp.native.protocol import (
    DEFAULT_TIMEOUT_SECONDS,
    TIMEOUT,
    Samples,
    encode_features,
    encode_string,
    read_audio,
    read_request,
    send_reply,
)

_WARM_UP_SAMPLE_RATE = 16000
_WARM_UP_SECONDS = 2
# The timeout covers the analysis of this much audio, which is the most that can be pending.
_TIMEOUT_AUDIO_SECONDS = 600


class PaddingRemover:
    """Withholds up to `block_size` trailing zeros, since hosts pad the last block without reporting its length."""

    def __init__(self, block_size: int) -> None:
        self._block_size = block_size
        self._withheld_frames = 0

    def push(self, samples: Samples) -> Samples:
        """Take samples of shape (channels, n), and return those that cannot be padding."""
        if not self._withheld_frames and (samples[:, -1] != 0).any():
            return samples
        padded = np.concatenate([np.zeros((len(samples), self._withheld_frames), np.float32), samples], axis=1)
        is_nonzero_reversed = (padded[:, : -self._block_size - 1 : -1] != 0).any(axis=0)
        has_nonzero = is_nonzero_reversed.any()
        self._withheld_frames = int(is_nonzero_reversed.argmax()) if has_nonzero else len(is_nonzero_reversed)
        return padded[:, : padded.shape[1] - self._withheld_frames]


def serve_request(source: BufferedIOBase, sink: BufferedIOBase, registry: Registry) -> None:
    """Serve one request. Any exception is sent to the host as an error reply."""
    try:
        _run_analysis(source, sink, registry)
    except Exception as error:
        with suppress(OSError):
            send_reply(sink, [encode_string(format_error(error))], failed=True)


def _run_analysis(source: BufferedIOBase, sink: BufferedIOBase, registry: Registry) -> None:
    request = read_request(source)
    try:
        detector = request.descriptor.create_detector(registry, request.parameters)
    finally:
        report_failures(registry.known_failures)
    timeout_seconds = _warm_up_detector(detector)
    padding_remover = PaddingRemover(request.block_size)
    start_time = 0.0
    with detector.stream(round(request.sample_rate), live=False) as stream:
        # This rejects an unsupported sample rate during initialisation, when the host can still report it.
        stream.push_channels(np.empty((request.channel_count, 0), np.float32), request.sample_rate)
        send_reply(sink, [TIMEOUT.pack(timeout_seconds)])
        messages = prefetch_items(read_audio(source, request.channel_count), timeout_seconds)
        for samples, start_time in messages:  # noqa: B007
            stream.push_channels(padding_remover.push(samples), request.sample_rate)
        result = stream.result
    for note in result.notes:
        print_message(f"fxplugins: warning: {note}")
    for message in result.failures:
        print_message(f"fxplugins: ERROR: {message}")
    outputs = request.descriptor.outputs
    send_reply(sink, (encode_features(extract_host_features(output, result), start_time) for output in outputs))


def _warm_up_detector(detector: Detector) -> int:
    """Load and compile the models, which hosts allow only during initialisation, and return a timeout in seconds."""
    silence = np.zeros(_WARM_UP_SAMPLE_RATE * _WARM_UP_SECONDS, np.float32)

    def estimate_timeout() -> int:
        start_time = time.monotonic()
        detector.detect(silence, rate=_WARM_UP_SAMPLE_RATE)
        seconds = (time.monotonic() - start_time) * _TIMEOUT_AUDIO_SECONDS / _WARM_UP_SECONDS
        return max(math.ceil(seconds), DEFAULT_TIMEOUT_SECONDS)

    # The first estimate includes the loading time, so a large one is repeated.
    return DEFAULT_TIMEOUT_SECONDS if estimate_timeout() == DEFAULT_TIMEOUT_SECONDS else estimate_timeout()
