"""Timestamps for MP3 and raw AAC, which store none.

Tags between frames take no time. Junk takes the time of the frames that it replaced, estimated from the bit rate.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
lazy from statistics import fmean

from fxplugins.media.audio.packets import Packet
from fxplugins.media.container import OpenSource
from fxplugins.media.headers import HEAD_BYTES, get_tag_size

_MAX_MP3_FRAME_BYTES = 1729
_ID3V1_BYTES = 128
# A tag's stated size may omit a header or footer of up to this size.
_MAX_TAG_FOOTER_BYTES = 32
_ADTS_HEADER_BYTES = 7
_ADTS_SAMPLE_RATES = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000, 7350)
# The bits of an ADTS header's first four bytes that are equal in every frame of a stream.
_ADTS_FIXED_HEADER_MASK = 0xFFFFFFF0
_AAC_FRAME_SAMPLES = 1024
# The bit rate is averaged over this many frames on each side of junk.
_BIT_RATE_FRAMES = 256


def retime_mp3_packets(packets: Iterable[Packet], ticks_per_byte: float) -> Iterator[Packet]:
    """Drop tags, and shift timestamps by the duration of junk. FFmpeg returns either as one damaged frame."""
    shift = 0
    remaining_tag_bytes = 0
    for packet in packets:
        size = packet.size
        if remaining_tag_bytes <= 0 and memoryview(packet)[0] != 0xFF:
            remaining_tag_bytes = get_tag_size(bytes(packet))
        if remaining_tag_bytes > 0:
            # Cover art spans several packets, split wherever it resembles a frame header.
            remaining_tag_bytes -= size
            shift -= packet.duration or 0
            continue
        if size > _MAX_MP3_FRAME_BYTES:
            shift += round(size * ticks_per_byte) - (packet.duration or 0)
        if shift and packet.pts is not None:
            packet.pts += shift
        yield packet


def retime_adts_packets(
    packets: Iterator[Packet], source: OpenSource, tick_seconds: float, on_damage: Callable[[float], None]
) -> Iterator[Packet]:
    """Drop junk, call `on_damage` with its time, and set each timestamp from the frame headers.

    FFmpeg skips junk silently, and derives every timestamp from the first sample rate.
    """
    look_ahead: deque[Packet] = deque()
    recent_sizes: deque[int] = deque(maxlen=_BIT_RATE_FRAMES)
    seconds = 0.0
    expected_offset = fixed_header = None
    junk_end = None
    while (packet := look_ahead.popleft() if look_ahead else next(packets, None)) is not None:
        offset = packet.pos or 0
        header = bytes(memoryview(packet)[:_ADTS_HEADER_BYTES])
        frame_seconds = _get_adts_frame_seconds(header)
        header_bits = int.from_bytes(header[:4]) & _ADTS_FIXED_HEADER_MASK
        junk_bytes = 0 if expected_offset in {None, offset} else _count_junk_bytes(source, expected_offset or 0, offset)
        # Junk contains false sync words. A new header is genuine if it directly follows another packet.
        if not frame_seconds or (junk_bytes and header_bits != fixed_header and offset != junk_end):
            junk_end = offset + packet.size
            continue
        if junk_bytes:
            on_damage(seconds)
            look_ahead.extend(islice(packets, _BIT_RATE_FRAMES - len(look_ahead)))
            sizes = [*recent_sizes, *(later.size for later in look_ahead if _has_header(later, header_bits))]
            seconds += junk_bytes / fmean(sizes) * frame_seconds
        packet.pts = round(seconds / tick_seconds)
        seconds += frame_seconds
        expected_offset = offset + packet.size
        fixed_header = header_bits
        recent_sizes.append(packet.size)
        yield packet


def _has_header(packet: Packet, header_bits: int) -> bool:
    return int.from_bytes(memoryview(packet)[:4]) & _ADTS_FIXED_HEADER_MASK == header_bits


def _get_adts_frame_seconds(header: bytes) -> float:
    """Return the duration of the frame that has `header`, or 0 if the header is invalid."""
    if len(header) < _ADTS_HEADER_BYTES or (rate_index := header[2] >> 2 & 0xF) >= len(_ADTS_SAMPLE_RATES):
        return 0
    block_count = (header[6] & 3) + 1
    return block_count * _AAC_FRAME_SAMPLES / _ADTS_SAMPLE_RATES[rate_index]


def _count_junk_bytes(source: OpenSource, start: int, stop: int) -> int:
    """Return the count of bytes from `start` to `stop` that follow any tags."""
    while start < stop and (data := source.read_bytes(start, HEAD_BYTES))[:1].isalpha():
        if not (tag_size := get_tag_size(data)):
            break
        if data.startswith(b"TAG") and data[_ID3V1_BYTES:][:3] != b"ID3":
            tag_size = _ID3V1_BYTES
        start += tag_size
    return stop - start if stop - start > _MAX_TAG_FOOTER_BYTES else 0
