"""File properties that FFmpeg does not report, read from the first and last bytes."""

import re
import struct

HEAD_BYTES = 512
# Longer than an Ogg page, and than what FFmpeg has buffered beyond its latest packet.
TAIL_BYTES = 1 << 18
# The struct format of the field that holds the file size, by signature: WAV and AVI, AIFF, RF64, Wave64.
_SIZE_FIELD_FORMATS = {b"RIFF": "<4xI", b"FORM": ">4xI", b"RF64": "<20xQ", b"riff": "<16xQ"}
# A writer that cannot know the size stores a value near 2 GB, near 4 GB or near the field's maximum.
_PLACEHOLDER_SIZES = (range(0x7F000000, 0x80010000), range(0xFFFF0000, 0x100000000), range(1 << 62, 1 << 64))
_SIZE_TOLERANCE_BYTES = 64
_MP3_SIZE_FIELD = rb"(?:Xing|Info)\0\0\0[\x03\x07\x0f].{4}(.{4})"
_OGG_HEADER_BYTES = 27
_OGG_FLAGS_OFFSET = 5
_OGG_LAST_PAGE_FLAG = 4
_OGG_SERIAL_FIELD = slice(14, 18)
_TS_PACKET_BYTES = 188
# Taggers append these, and concatenating two files leaves them in the middle.
_TAG = re.compile(rb"\0*(?:(?:TAG.{125})?ID3...(?P<id3>....)|APETAGEX....(?P<ape>....)|LYRICSBEGIN|TAG|\Z)", re.DOTALL)
_PLAYLIST_SIGNATURES = (b"#EXTM3U", b"ffconcat", b"[playlist]")


def is_truncated(head: bytes, tail: bytes, size: int) -> bool:
    """Return whether the first and last bytes of a file of `size` bytes show that it is truncated."""
    if head.startswith(b"OggS"):
        return not _is_last_ogg_page(tail[tail.rfind(b"OggS\0") :])
    if head[::_TS_PACKET_BYTES] == b"GGG":
        return size % _TS_PACKET_BYTES > 0
    return size < _get_stated_size(head) - _SIZE_TOLERANCE_BYTES


def _is_last_ogg_page(page: bytes) -> bool:
    if len(page) < _OGG_HEADER_BYTES:
        return False
    segment_count = page[_OGG_HEADER_BYTES - 1]
    page_size = _OGG_HEADER_BYTES + segment_count + sum(page[_OGG_HEADER_BYTES:][:segment_count])
    return len(page) >= page_size and bool(page[_OGG_FLAGS_OFFSET] & _OGG_LAST_PAGE_FLAG)


def _get_stated_size(head: bytes) -> int:
    """Return the approximate file size in bytes that the header states, or 0 if it states none."""
    if head.startswith((b"ID3", b"\xff")) and (match := re.search(_MP3_SIZE_FIELD, head, re.DOTALL)):
        return int.from_bytes(match[1])
    field_format = _SIZE_FIELD_FORMATS.get(head[:4])
    if field_format is None or len(head) < struct.calcsize(field_format):
        return 0
    size: int = struct.unpack_from(field_format, head)[0]
    return 0 if any(size in sizes for sizes in _PLACEHOLDER_SIZES) else size


def is_chained_ogg(head: bytes, tail: bytes) -> bool:
    """Return whether the first and last pages of a single-stream Ogg file have different serial numbers."""
    return head[_OGG_SERIAL_FIELD] != tail[tail.rfind(b"OggS\0") :][_OGG_SERIAL_FIELD]


def get_tag_size(data: bytes) -> int:
    """Return the size in bytes of the ID3, APE or Lyrics3 tag or the zero padding that begins `data`, or 0."""
    if not (tag := _TAG.match(data)):
        return 0
    if tag["id3"]:
        return tag.end() + sum(byte << 7 * index for index, byte in enumerate(reversed(tag["id3"])))
    return tag.end() + int.from_bytes(tag["ape"] or b"", "little")


def is_adts_frame(data: bytes) -> bool:
    """Return whether `data` begins with the sync word and layer of a raw AAC frame."""
    return int.from_bytes(data[:2]) & 0xFFF6 == 0xFFF0


def is_wav(head: bytes) -> bool:
    """Return whether this is a WAV, RF64 or Wave64 file."""
    return head[8:12] == b"WAVE" or head.startswith(b"riff")


def get_wav_byte_rate(head: bytes) -> int:
    """Return a WAV file's bytes per second, or 0 if its format chunk is not in `head`."""
    return int.from_bytes(head.partition(b"fmt ")[2][12:16], "little")


def has_trailing_index(head: bytes) -> bool:
    """Return whether this is an MP4 or QuickTime file that cannot be read sequentially."""
    return head[4:8] == b"ftyp" and b"moov" not in head


def describe_unreadable_file(head: bytes) -> str:
    """Return the likely cause when FFmpeg cannot read a file that begins with `head`."""
    if head.startswith(_PLAYLIST_SIGNATURES):
        return "this is a playlist; name the media files themselves"
    if has_trailing_index(head):
        return "its index is missing or damaged, as when a recording or a download is truncated"
    return "not audio or video that can be read"
