"""Converting decoded frames to one output format, as a player would display them."""

import math
import struct
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import av
from av.filter import Graph

from fxplugins.media.video.decoding import DecodedFrame
from fxplugins.media.video.display import HDR_TRANSFERS, Orientation, read_orientation
from fxplugins.media.video.filters import create_filter_graph, get_frame_format

# Code points of ITU-T H.273.
_RGB_MATRIX = 0
_BT709 = 1
_UNSPECIFIED = 2
_ROTATION_FILTERS = {0: [], 90: ["transpose=clock"], 180: ["hflip", "vflip"], 270: ["transpose=cclock"]}
# A smaller relative difference between aspect ratios is scaled away instead of padded.
_ASPECT_TOLERANCE = 0.01
# HEVC's units per unit of chromaticity, and per cd/m2.
_CHROMATICITY_SCALE = 50000
_LUMINANCE_SCALE = 10000


@dataclass(frozen=True)
class VideoFormat:
    """The frame format of an output file. Colour properties are code points of ITU-T H.273."""

    width: int
    height: int
    pixel_aspect_ratio: Fraction
    matrix: int
    primaries: int
    transfer: int

    @classmethod
    def from_frame(cls, decoded: DecodedFrame, *, allow_hdr: bool, max_size: int | None = None) -> Self:
        """Return the format that shows `decoded` upright and unscaled, or with square pixels within `max_size`.

        `max_size` limits the shorter side. Without `allow_hdr`, the format for an HDR frame is BT.709.
        """
        frame = decoded.frame
        width, height, ratio = _get_displayed_geometry(decoded, read_orientation(frame))
        if max_size:
            scale = min(max_size / min(width * ratio, Fraction(height)), Fraction(1))
            width, height, ratio = round(width * ratio * scale), round(height * scale), Fraction(1)
        # 4:2:0 chroma needs even dimensions.
        width, height = (max(size + size % 2, 2) for size in (width, height))
        if frame.color_trc in HDR_TRANSFERS and not allow_hdr:
            return cls(width, height, ratio, _BT709, _BT709, _BT709)
        matrix = _BT709 if frame.colorspace == _RGB_MATRIX or frame.format.is_rgb else frame.colorspace
        return cls(width, height, ratio, int(matrix), int(frame.color_primaries), int(frame.color_trc))

    @property
    def is_hdr(self) -> bool:
        return self.transfer in HDR_TRANSFERS

    @property
    def pixel_format(self) -> str:
        return "yuv420p10le" if self.is_hdr else "yuv420p"


class FrameConverter:
    """Rotates, scales, pads and tone-maps frames to `output`. The input's format may change at any frame."""

    def __init__(self, output: VideoFormat) -> None:
        self._output = output
        self._input_key: tuple[object, ...] = ()
        self._graph = Graph()

    def convert_frame(self, decoded: DecodedFrame) -> av.VideoFrame:
        frame = decoded.frame
        orientation = read_orientation(frame)
        key = (*get_frame_format(frame), frame.color_trc, decoded.pixel_aspect_ratio, orientation)
        if key != self._input_key:
            self._input_key = key
            self._graph = create_filter_graph(frame, self._list_filters(decoded, orientation))
        self._graph.vpush(frame)
        return self._graph.vpull()

    def _list_filters(self, decoded: DecodedFrame, orientation: Orientation) -> list[str]:
        output = self._output
        filters = ["sidedata=mode=delete:type=DISPLAYMATRIX"]
        if orientation.is_mirrored:
            filters.append("hflip")
        degrees = orientation.clockwise_degrees
        filters += _ROTATION_FILTERS.get(degrees, [f"rotate={math.radians(degrees)}"])
        width, height = self._fit_size(decoded, orientation)
        scale = f"scale={width}:{height}:out_range=limited"
        if output.matrix != _UNSPECIFIED:
            scale += f":out_color_matrix={output.matrix}"
        transfer = decoded.frame.color_trc
        if transfer != output.transfer and (output.is_hdr or transfer in HDR_TRANSFERS):
            primaries = _BT709 if output.primaries == _UNSPECIFIED else output.primaries
            transfer = _BT709 if output.transfer == _UNSPECIFIED else output.transfer
            scale += f":out_primaries={primaries}:out_transfer={transfer}:intent=perceptual"
        filters += [scale, f"format={output.pixel_format}"]
        if (width, height) != (output.width, output.height):
            filters.append(f"pad={output.width}:{output.height}:-1:-1")
        return [*filters, f"setsar=r={output.pixel_aspect_ratio}:max=65535"]

    def _fit_size(self, decoded: DecodedFrame, orientation: Orientation) -> tuple[int, int]:
        """Return the largest even size within the output that keeps the frame's display aspect ratio."""
        output = self._output
        width, height, ratio = _get_displayed_geometry(decoded, orientation)
        fitted_width = output.height * width * ratio / output.pixel_aspect_ratio / height
        width_factor = fitted_width / output.width
        # Rounding to even dimensions changes a small frame's aspect ratio by more than the tolerance.
        if abs(width_factor - 1) < max(_ASPECT_TOLERANCE, 2 / min(output.width, output.height)):
            return output.width, output.height
        if width_factor < 1:
            return max(2 * round(fitted_width / 2), 2), output.height
        return output.width, max(2 * round(output.height / width_factor / 2), 2)


def _get_displayed_geometry(decoded: DecodedFrame, orientation: Orientation) -> tuple[int, int, Fraction]:
    return orientation.apply_to_geometry(decoded.frame.width, decoded.frame.height, decoded.pixel_aspect_ratio)


def get_x265_hdr_parameters(frame: av.VideoFrame) -> list[str]:
    """Return the frame's mastering display and content light level as x265 parameters."""
    parameters = []
    if (mastering := frame.side_data.get("MASTERING_DISPLAY_METADATA")) is not None:
        # AVMasteringDisplayMetadata: ten rationals and two flags.
        *terms, has_primaries, has_luminance = struct.unpack_from("22i", bytes(mastering))
        values = [
            numerator / (denominator or 1) for numerator, denominator in zip(terms[::2], terms[1::2], strict=True)
        ]
        red, green, blue, white = (
            f"({round(x * _CHROMATICITY_SCALE)},{round(y * _CHROMATICITY_SCALE)})"
            for x, y in zip(values[0:8:2], values[1:8:2], strict=True)
        )
        minimum, maximum = (round(value * _LUMINANCE_SCALE) for value in values[8:])
        if has_primaries and has_luminance:
            parameters.append(f"master-display=G{green}B{blue}R{red}WP{white}L({maximum},{minimum})")
    if (light_level := frame.side_data.get("CONTENT_LIGHT_LEVEL")) is not None:
        parameters.append("max-cll={},{}".format(*struct.unpack_from("2I", bytes(light_level))))
    return parameters
