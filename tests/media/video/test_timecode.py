from fractions import Fraction

import pytest

from fxplugins import UsageError
from fxplugins.media.video.timecode import FrameGrid, get_editing_rate, parse_frame_rate


def iter_timecodes(nominal_rate, dropped_count):
    """Yield 21 minutes of timecodes by counting."""
    separator = ";" if dropped_count else ":"
    for minute in range(21):
        for second in range(60):
            first = dropped_count if second == 0 and minute % 10 else 0
            yield from (f"00:{minute:02}:{second:02}{separator}{frame:02}" for frame in range(first, nominal_rate))


@pytest.mark.parametrize(("rate", "dropped_count"), [("25", 0), ("23.976", 0), ("29.97", 2), ("59.94", 4)])
def test_timecodes_match_counting(rate, dropped_count):
    rate = parse_frame_rate(rate)
    for count, timecode in enumerate(iter_timecodes(round(rate), dropped_count)):
        if timecode[6:8] in {"00", "59"}:
            grid = FrameGrid.from_timecode(rate, timecode=timecode)
            assert (grid.start_frame, grid.format_timecode(count)) == (count, timecode)


def test_frame_rates_are_parsed():
    assert list(map(parse_frame_rate, ["25", "23.976", "23.98", "24"])) == [25, *[Fraction(24000, 1001)] * 2, 24]


@pytest.mark.parametrize("text", ["", "0", "1/0", "241", "1e9", "fast", "-25"])
def test_invalid_frame_rates_are_refused(text):
    with pytest.raises(UsageError, match="a frame rate is a number from 1 to 240"):
        parse_frame_rate(text)


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        ("25", "25"),
        ("59.94", "59.94"),
        ("120", "60"),
        ("119.88", "59.94"),
        ("100", "50"),
        ("48", "24"),
        ("15", "30"),
        ("37", "30"),
    ],
)
def test_editing_rate_is_a_supported_divisor_or_multiple(rate, expected):
    assert get_editing_rate(parse_frame_rate(rate)) == parse_frame_rate(expected)
