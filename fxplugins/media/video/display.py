"""The properties that determine how a decoded video frame is displayed."""

import math
import struct
from dataclasses import dataclass
from fractions import Fraction

lazy import av

# The transfer characteristics of ITU-T H.273 for PQ and HLG.
HDR_TRANSFERS = frozenset({16, 18})


@dataclass(frozen=True)
class Orientation:
    """A horizontal flip if `is_mirrored`, followed by a clockwise rotation."""

    clockwise_degrees: int = 0
    is_mirrored: bool = False

    def apply_to_geometry(self, width: int, height: int, pixel_aspect_ratio: Fraction) -> tuple[int, int, Fraction]:
        """Return the width, height and pixel aspect ratio of a frame after this orientation is applied."""
        if self.clockwise_degrees in {90, 270}:
            return height, width, 1 / pixel_aspect_ratio
        return width, height, pixel_aspect_ratio


def read_orientation(frame: av.VideoFrame) -> Orientation:
    """Return the orientation that the frame's display matrix specifies."""
    side_data = frame.side_data.get("DISPLAYMATRIX")
    if side_data is None:
        return Orientation()
    # The matrix maps (x, y) to (a x + c y, b x + d y), with y downwards.
    a, b, _, c, d = struct.unpack_from("5i", bytes(side_data))
    return Orientation(round(math.degrees(math.atan2(-c, d))) % 360, is_mirrored=a * d < b * c)
