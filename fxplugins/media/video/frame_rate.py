"""Determining a video's nominal frame rate from its header and its timestamps."""

from contextlib import suppress
from fractions import Fraction

import numpy as np
lazy import av
lazy from av.container import InputContainer

from fxplugins.media.container import discard_other_streams
from fxplugins.media.video.timecode import MAX_FRAME_RATE, MIN_FRAME_RATE, round_frame_rate

_DEFAULT_RATE = Fraction(30)
_MAX_SAMPLED_PACKETS = 3000
_MAX_SAMPLED_BYTES = 1 << 26
_MIN_SAMPLED_INTERVALS = 8
# The nominal interval is the shortest that this percentage of frames have.
_INTERVAL_PERCENTILE = 10
# Intervals within this factor of it differ by rounding or jitter, and not by a dropped frame.
_MAX_JITTER_FACTOR = 1.45
_RATE_TOLERANCE = 0.015
# Matroska stores a frame duration in nanoseconds, so its rate is inexact.
_HEADER_TOLERANCE = 2e-4
_MAX_RATE_DENOMINATOR = 10


def measure_frame_rate(container: InputContainer, stream: av.VideoStream, *, is_interlaced: bool) -> Fraction:
    """Return the header's rate, unless the timestamps contradict it. This consumes packets of `container`.

    For variable-rate video a header may hold the mean rate, at which frames would be dropped.
    """
    header_rates = [
        Fraction(rate.numerator, rate.denominator)
        for rate in (stream.guessed_rate, stream.average_rate)
        if rate and MIN_FRAME_RATE <= rate <= MAX_FRAME_RATE
    ]
    if is_interlaced and header_rates:
        # Timestamps, and one of the header's rates, may count fields.
        return min(header_rates) if max(header_rates) == 2 * min(header_rates) else header_rates[0]
    measured_rate = _measure_nominal_rate(container, stream)
    if measured_rate is None or not MIN_FRAME_RATE <= measured_rate <= MAX_FRAME_RATE * (1 + _RATE_TOLERANCE):
        return header_rates[0] if header_rates else _DEFAULT_RATE
    for rate in header_rates:
        # Over few frames, a header distinguishes 29.97 from 30 better than rounded timestamps do.
        rounded = round_frame_rate(float(rate))
        if abs(rounded / rate - 1) < _HEADER_TOLERANCE and abs(rate / measured_rate - 1) < _RATE_TOLERANCE:
            return rounded
    rounded = round_frame_rate(measured_rate)
    if abs(rounded / measured_rate - 1) < _RATE_TOLERANCE:
        return min(rounded, Fraction(MAX_FRAME_RATE))
    return Fraction(measured_rate).limit_denominator(_MAX_RATE_DENOMINATOR)


def _measure_nominal_rate(container: InputContainer, stream: av.VideoStream) -> float | None:
    discard_other_streams(container, stream)
    timestamps = []
    byte_count = 0
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            timestamps.append((packet.pts, packet.dts))
            byte_count += packet.size
            if len(timestamps) == _MAX_SAMPLED_PACKETS or byte_count > _MAX_SAMPLED_BYTES:
                break
    columns = np.array(timestamps, float).reshape(-1, 2).T
    # AVI and MPEG program streams lack the presentation timestamps of some or all frames.
    times = max((column[~np.isnan(column)] for column in columns), key=len)
    intervals = np.diff(np.unique(times)) * float(stream.time_base or 0)
    if len(intervals) < _MIN_SAMPLED_INTERVALS or not intervals.all():
        return None
    shortest = np.percentile(intervals, _INTERVAL_PERCENTILE, method="lower")
    is_nominal = (intervals > shortest / _MAX_JITTER_FACTOR) & (intervals < shortest * _MAX_JITTER_FACTOR)
    return float(1 / intervals[is_nominal].mean())
