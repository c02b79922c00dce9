"""Frame rates, frame times and SMPTE timecodes."""

import math
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

from fxregistry.errors import UsageError

MIN_FRAME_RATE = 1
MAX_FRAME_RATE = 240
NTSC_FACTOR = Fraction(1000, 1001)
# NTSC rates derive from 24, 30, 48, 60 and so on, which are all multiples of this.
_NTSC_RATE_MULTIPLE = 6
_NTSC_TOLERANCE = 0.005
# The rates that timecode and editors' interchange formats support, highest first.
_EDITING_RATES = (60, 50, 30, 25, 24)
_FALLBACK_EDITING_RATE = Fraction(30)
_TIMECODE = re.compile(r"(\d\d):(\d\d):(\d\d)([:;.])(\d{2,3})")


def parse_frame_rate(text: str) -> Fraction:
    """Parse `25`, `30000/1001` or its abbreviation `29.97`. Raises UsageError."""
    try:
        rate = Fraction(text) if re.fullmatch(r"[\d./]{1,20}", text) else Fraction()
    except ValueError, ZeroDivisionError:
        rate = Fraction()
    if not MIN_FRAME_RATE <= rate <= MAX_FRAME_RATE:
        raise UsageError(
            f"a frame rate is a number from {MIN_FRAME_RATE} to {MAX_FRAME_RATE}, such as 25 or 29.97, not {text!r}"
        )
    ntsc_rate = round(rate) * NTSC_FACTOR
    return ntsc_rate if round(rate) % _NTSC_RATE_MULTIPLE == 0 and abs(rate - ntsc_rate) < _NTSC_TOLERANCE else rate


def round_frame_rate(rate: float) -> Fraction:
    """Return the integer or NTSC rate that is nearest to `rate`."""
    nominal = max(round(rate), MIN_FRAME_RATE)
    candidates = [Fraction(nominal)]
    if nominal % _NTSC_RATE_MULTIPLE == 0:
        candidates.append(nominal * NTSC_FACTOR)
    return min(candidates, key=lambda candidate: abs(candidate - rate))


def get_editing_rate(rate: Fraction) -> Fraction:
    """Return a rate that editors read: `rate` itself, its highest such divisor, its lowest such multiple, or 30."""
    factor = NTSC_FACTOR if (rate / NTSC_FACTOR).denominator == 1 else Fraction(1)
    rates = [nominal * factor for nominal in _EDITING_RATES if factor == 1 or nominal % _NTSC_RATE_MULTIPLE == 0]
    candidates = [candidate for candidate in rates if rate % candidate == 0]
    candidates += [candidate for candidate in reversed(rates) if candidate % rate == 0]
    return candidates[0] if candidates else _FALLBACK_EDITING_RATE


@dataclass(frozen=True)
class FrameGrid:
    """Frame n is shown at `offset + n / rate` seconds, and has the timecode of `start_frame + n` since midnight."""

    rate: Fraction
    offset: float = 0.0
    start_frame: int = 0
    is_drop_frame: bool = False

    @classmethod
    def from_timecode(cls, rate: Fraction, offset: float = 0.0, timecode: str = "") -> Self:
        """Return the grid whose frame 0 has `timecode`, or midnight if that is not a timecode."""
        if not (match := _TIMECODE.fullmatch(timecode)):
            return cls(rate, offset)
        hours, minutes, seconds, frames = map(int, match.group(1, 2, 3, 5))
        grid = cls(rate, offset, is_drop_frame=match[4] != ":" and round(rate) % 30 == 0)
        minutes += 60 * hours
        skipped_count = grid._dropped_per_minute * (minutes - minutes // 10)
        return replace(grid, start_frame=(60 * minutes + seconds) * grid.nominal_rate + frames - skipped_count)

    @property
    def nominal_rate(self) -> int:
        """The frame numbers per timecode second."""
        return round(self.rate)

    @property
    def _dropped_per_minute(self) -> int:
        """The count of frame numbers that drop-frame timecode skips at each minute but every tenth."""
        return self.nominal_rate // 15 if self.is_drop_frame else 0

    def convert_rate(self, rate: Fraction) -> FrameGrid:
        """Return a grid at `rate` with the same start timecode, its frame field scaled."""
        time, frames = self.format_timecode(self.start_frame).replace(";", ":").rsplit(":", 1)
        separator = ";" if self.is_drop_frame and rate.denominator > 1 else ":"
        timecode = f"{time}{separator}{int(frames) * round(rate) // self.nominal_rate:02}"
        return self if rate == self.rate else FrameGrid.from_timecode(rate, self.offset, timecode)

    def get_frame_range(self, start: float, end: float) -> range:
        """Return the frames nearest to an interval: at least one, and otherwise no longer than the interval."""
        first = self.get_nearest_frame(start)
        return range(first, first + max(math.floor((end - start) * self.rate + 1e-6), 1))

    def get_nearest_frame(self, time: float) -> int:
        """Return the index of the frame that begins nearest to `time` in seconds."""
        return math.floor((time - self.offset) * self.rate + 0.5)

    def get_time(self, frame_index: int) -> float:
        """Return the time in seconds at which a frame begins."""
        return self.offset + float(frame_index / self.rate)

    def format_timecode(self, frame_count: int) -> str:
        """Format a count of frames since midnight."""
        dropped = self._dropped_per_minute
        frames_per_minute = 60 * self.nominal_rate - dropped
        ten_minute_count, remainder = divmod(frame_count, 10 * frames_per_minute + dropped)
        skipped_count = dropped * (9 * ten_minute_count + max(remainder - dropped, 0) // frames_per_minute)
        seconds, frames = divmod(frame_count + skipped_count, self.nominal_rate)
        separator = ";" if dropped else ":"
        return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{separator}{frames:02}"
