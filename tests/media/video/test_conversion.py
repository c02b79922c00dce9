"""A reel shows what FFmpeg's rendering of the source shows."""

import struct

import av
import numpy as np
import pytest

from helpers.commands import run_ffmpeg
from helpers.rendering import (
    create_lavfi_inputs,
    create_reel,
    decode_video,
    list_streams,
    read_ffmpeg_output,
    run_ffprobe,
)

TONE = "sine=r=48000:d=1"
ONE = 0x10000
# (a, b, c, d) of the four rotations and the four reflections.
MATRICES = [(ONE * x, 0, 0, ONE * y) for x in (1, -1) for y in (1, -1)]
MATRICES += [(0, ONE * x, ONE * y, 0) for x in (1, -1) for y in (1, -1)]
MASTERING_DISPLAY = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"


def compute_mean_error(actual, expected):
    assert actual.shape == expected.shape
    return abs(actual - expected).mean()


def find_content_box(image):
    """Return the width and height of the area that is not black."""
    is_content = image.max(axis=-1) > 60
    return is_content.any(axis=0).sum(), is_content.any(axis=1).sum()


@pytest.mark.parametrize("matrix", MATRICES)
def test_display_matrix_is_applied(matrix, tmp_path):
    inputs = create_lavfi_inputs("testsrc=s=96x64:d=0.2", TONE)
    source = run_ffmpeg(*inputs, "-pix_fmt", "yuv420p", tmp_path / "in.mp4")
    data = bytearray(source.read_bytes())
    matrix_offset = data.index(b"tkhd", data.rindex(b"moov")) + 44
    struct.pack_into(">5i", data, matrix_offset, *matrix[:2], 0, *matrix[2:])
    source.write_bytes(data)
    expected = decode_video(source)
    assert expected.shape[1:3] == ((64, 96) if matrix[0] else (96, 64))
    assert compute_mean_error(decode_video(create_reel(source, [(0, 0.2)])), expected) < 4


@pytest.mark.parametrize(
    "options",
    [
        "-c:v png",
        "-pix_fmt yuvj420p",
        "-pix_fmt yuv420p -colorspace smpte170m",
        "-pix_fmt yuv422p10le -colorspace bt709",
        "-c:v png -pix_fmt pal8",
        "-c:v png -pix_fmt gray",
    ],
)
def test_colours_and_pixel_aspect_ratio_are_kept(options, tmp_path):
    inputs = create_lavfi_inputs("color=0xd03020:s=64x48:d=0.2,setsar=4/3", TONE)
    source = run_ffmpeg(*inputs, *options.split(), tmp_path / "in.mov")
    reel = create_reel(source, [(0, 0.2)])
    assert list_streams(reel, "video")[0]["sample_aspect_ratio"] == "4:3"
    assert decode_video(reel).mean(axis=(0, 1, 2)) == pytest.approx(decode_video(source).mean(axis=(0, 1, 2)), abs=4)


def test_container_aspect_ratio_overrides_the_bitstream(tmp_path):
    square = run_ffmpeg(*create_lavfi_inputs("testsrc=s=64x48:d=0.2", TONE), tmp_path / "square.mp4")
    source = run_ffmpeg("-i", square, "-c", "copy", "-aspect", "16:9", tmp_path / "in.mkv")
    assert list_streams(create_reel(source, [(0, 0.2)]), "video")[0]["display_aspect_ratio"] == "16:9"


@pytest.mark.parametrize(
    ("codec", "scan"), [("mpeg2video -q:v 2", "tff"), ("mpeg2video -q:v 2", "bff"), ("h264", "tff")]
)
def test_interlaced_video_is_deinterlaced(codec, scan, tmp_path):
    moving = f"testsrc2=s=320x96:r=50:d=1,scroll=h=0.03,crop=96:96,interlace={scan}:lowpass=off"
    options = ["-flags", "+ilme+ildct", "-top", int(scan == "tff"), "-c:v", *codec.split()]
    source = run_ffmpeg(*create_lavfi_inputs(moving, TONE), *options, tmp_path / "in.ts")
    reel = create_reel(source, [(0.02, 0.82)])
    actual = decode_video(reel)
    deinterlaced = decode_video(source, "bwdif=send_frame,setpts=PTS-STARTPTS")[:20]
    combed = decode_video(source, "setpts=PTS-STARTPTS")[:20]
    assert compute_mean_error(actual, deinterlaced) < min(5, compute_mean_error(actual, combed) / 3)
    assert list_streams(reel, "video")[0]["field_order"] == "progressive"


def write_hdr_video(path, transfer):
    inputs = create_lavfi_inputs("gradients=s=64x64:d=0.2:c0=black:c1=0xc0c0c0:x0=0:y0=0:x1=63:y1=0:speed=1e-5", TONE)
    colour = ["-color_primaries", "bt2020", "-color_trc", transfer, "-colorspace", "bt2020nc"]
    parameters = f"log-level=none:pools=1:master-display={MASTERING_DISPLAY}:max-cll=900,300"
    return run_ffmpeg(*inputs, "-c:v", "libx265", "-x265-params", parameters, "-pix_fmt", "yuv420p10le", *colour, path)


def read_ten_bit_values(path):
    return np.frombuffer(read_ffmpeg_output(path, "-pix_fmt", "yuv420p10le", "-f", "rawvideo"), "<u2").astype(float)


def read_hdr_side_data(path):
    frame = run_ffprobe(path, "-select_streams", "v", "-show_frames")["frames"][0]
    return [data for data in frame["side_data_list"] if data["side_data_type"].endswith(" metadata")]


@pytest.mark.parametrize(
    ("transfer", "suffix"), [("arib-std-b67", ".mp4"), ("smpte2084", ".mov"), ("smpte2084", ".mkv")]
)
def test_hdr_keeps_ten_bits_and_its_metadata(transfer, suffix, tmp_path):
    source = write_hdr_video(tmp_path / "in.mov", transfer)
    reel = create_reel(source, [(0, 0.2)], suffix)
    [stream] = list_streams(reel, "video")
    tags = [stream[key] for key in ("pix_fmt", "color_transfer", "color_primaries", "color_space")]
    assert tags == ["yuv420p10le", transfer, "bt2020", "bt2020nc"]
    assert compute_mean_error(read_ten_bit_values(reel), read_ten_bit_values(source)) < 2
    assert len(read_hdr_side_data(source)) == 2
    assert read_hdr_side_data(reel) == read_hdr_side_data(source)


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_hdr_is_tone_mapped_for_webm(transfer, tmp_path):
    source = write_hdr_video(tmp_path / "in.mov", transfer)
    reel = create_reel(source, [(0, 0.2)], ".webm")
    [stream] = list_streams(reel, "video")
    assert [stream[key] for key in ("color_transfer", "color_primaries", "color_space")] == ["bt709"] * 3
    oracle = "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap={},zscale=t=bt709:m=bt709:r=tv"
    actual = decode_video(reel)[0, 32].mean(axis=-1)
    darkest, brightest = (
        decode_video(source, f"{oracle.format(curve)},format=yuv420p")[0, 32].mean(axis=-1)
        for curve in ("hable", "mobius")
    )
    # No tone curve is standard, so the ramp must lie between two of FFmpeg's.
    assert (darkest - 4 < actual).all()
    assert (actual < brightest + 4).all()


@pytest.mark.parametrize(
    ("codec", "second_part", "expected_size"),
    [
        ("mpeg2video", "s=96x72,setdar=16/9", (96, 54)),
        ("h264", "s=96x72,setdar=16/9", (96, 54)),
        ("h264", "s=48x96", (36, 72)),
    ],
)
def test_each_part_keeps_its_aspect_ratio(codec, second_part, expected_size, tmp_path):
    parts = []
    for index, geometry in enumerate(["s=96x72", second_part]):
        inputs = create_lavfi_inputs(f"color=white:d=1:{geometry}", TONE)
        parts.append(run_ffmpeg(*inputs, "-c:v", codec, "-output_ts_offset", index, tmp_path / "part.ts").read_bytes())
    (tmp_path / "in.ts").write_bytes(b"".join(parts))
    reel = create_reel(tmp_path / "in.ts", [(0.2, 0.6), (1.3, 1.7)])
    assert list_streams(reel, "video")[0]["display_aspect_ratio"] == "4:3"
    assert [find_content_box(image) for image in decode_video(reel)] == [(96, 72)] * 10 + [expected_size] * 10
    [stream] = list_streams(create_reel(tmp_path / "in.ts", [(0.5, 1.8)]), "video")
    assert stream["display_aspect_ratio"] == ("16:9" if "16/9" in second_part else "1:2")


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_variable_rate_video_keeps_every_frame(suffix, tmp_path):
    inputs = create_lavfi_inputs("testsrc2=s=64x64:r=30:d=6,select='gte(t,3)+not(mod(n,30))'", "sine=r=48000:d=6")
    variable = run_ffmpeg(*inputs, "-fps_mode", "vfr", "-c:a", "alac", tmp_path / "variable.mp4")
    reel = create_reel(run_ffmpeg("-i", variable, "-c", "copy", tmp_path / f"in{suffix}"), [(2.5, 4.5)])
    with av.open(reel) as container:
        assert container.streams.video[0].average_rate == 30
    assert compute_mean_error(decode_video(reel), decode_video(variable, "fps=30")[75:135]) < 5
