from dataclasses import replace
from fractions import Fraction
from urllib.parse import unquote

import pytest

from fxplugins import LabelError, Moment, Registry, UsageError, read_labels
from fxplugins.formats.editors.edit_list import EditList, NamedInterval
from fxplugins.moments.export import render_moments
from helpers.commands import run_ffmpeg
from helpers.moments import create_show_result
from helpers.timelines import read_timelines

LINKED_FORMATS = ("fcpxml", "premiere", "otio")
RESULT = create_show_result(
    [(30, 32.5, "laughter", 0.2), (31, 34, "applause", 0.2), (3700.25, 3704, "applause", 1)], 4000
)
TITLE = '<b>"Tom & Jerry"</b> ]]> 語'
MOMENTS = [Moment(3700.25, 3704, "applause", 1, 1.0, title=TITLE), Moment(30, 34, "laughter", 2, 0.5)]
# Rate, start timecode, the frames from midnight to it, and each moment's first frame and frame count.
TIMEBASES = [
    ("24000/1001", "01:00:00:00", 86400, [(88717, 89), (719, 95)]),
    ("25", "10:00:00:05", 900005, [(92506, 93), (750, 100)]),
    ("30000/1001", "00:59:00;02", 106094, [(110897, 112), (899, 119)]),
    ("60000/1001", "01:00:00;00", 215784, [(221793, 224), (1798, 239)]),
    ("60000/1001", "01:00:00:00", 216000, [(221793, 224), (1798, 239)]),
]


def write_video(path, rate, *options):
    inputs = ["-f", "lavfi", "-i", f"color=s=32x18:r={rate}:d=0.5", "-f", "lavfi", "-i", "sine=d=0.5"]
    return run_ffmpeg(*inputs, "-ac", 2, *options, path)


def write_formats(directory, names, render):
    writers = [Registry().writers[name] for name in names]
    paths = [directory / f"{writer.name}.{writer.extension}" for writer in writers]
    for path, writer in zip(paths, writers, strict=True):
        path.write_text(render(writer))
    return paths


def render_edl(result):
    return Registry().writers["edl"].render(result).splitlines()


@pytest.fixture(scope="module", params=TIMEBASES, ids=lambda timebase: " ".join(timebase[:2]))
def timebase(request, tmp_path_factory):
    rate, timecode, start_frame, ranges = request.param
    video = write_video(tmp_path_factory.mktemp("video") / "my show #1.mov", rate, "-timecode", timecode)
    return replace(RESULT, source=str(video)), Fraction(rate), start_frame, ranges


def test_cut_lists_read_back_through_opentimelineio_to_the_same_frames(timebase, tmp_path):
    result, rate, start_frame, ranges = timebase
    paths = write_formats(tmp_path, [*LINKED_FORMATS, "edl"], lambda writer: render_moments(result, MOMENTS, writer))
    for path, timeline in zip(paths, read_timelines(paths, rate), strict=True):
        assert timeline["tracks"][0]["kind"] == "Video" or path.suffix == ".edl"
        for track in timeline["tracks"]:
            clips = track["clips"]
            assert [clip["frames"] for clip in clips] == [[start_frame + first, count] for first, count in ranges], path
            assert [clip["record_start"] for clip in clips] == [0, ranges[0][1]]
            if path.suffix != ".edl":
                assert [clip["name"] for clip in clips] == [TITLE, "laughter (no. 2)"]
                assert all(unquote(clip["url"]).endswith(result.source) for clip in clips)


def test_the_unmodified_fcpxml_adapter_reads_times_to_within_its_truncation(timebase, tmp_path):
    result, rate, start_frame, ranges = timebase
    paths = write_formats(tmp_path, ["fcpxml"], lambda writer: render_moments(result, MOMENTS, writer))
    [timeline] = read_timelines(paths, rate, is_unmodified=True)
    actual = [frame for clip in timeline["tracks"][0]["clips"] for frame in clip["frames"]]
    expected = [frame for first, count in ranges for frame in (start_frame + first, count)]
    assert actual == pytest.approx(expected, abs=float(rate / int(rate)))


def test_markers_on_the_whole_recording_read_back_through_opentimelineio(timebase, tmp_path):
    result, rate, start_frame, ranges = timebase
    result = replace(result, events=create_show_result([(m.start, m.end, m.label, 1) for m in MOMENTS]).events)
    expected = [[start_frame + first, count] for first, count in sorted(ranges)]
    paths = write_formats(tmp_path, [*LINKED_FORMATS, "resolve-markers"], lambda writer: writer.render(result))
    fcpxml, premiere, otio, resolve = read_timelines(paths, rate)
    for timeline in (fcpxml, premiere, otio):
        [clip] = timeline["tracks"][0]["clips"]
        assert clip["frames"] == [start_frame, int(4000 * rate)]
    for markers in (fcpxml["tracks"][0]["clips"][0]["markers"], otio["tracks"][0]["clips"][0]["markers"]):
        assert [marker["frames"] for marker in markers] == expected
        assert [marker["name"] for marker in markers] == ["laughter", "applause"]
    assert [marker["frames"] for marker in premiere["markers"]] == list(map(list, sorted(ranges)))
    resolve_markers = resolve["tracks"][0]["clips"]
    assert [[m["frames"][0], int(m["comments"][0].rpartition("|D:")[2])] for m in resolve_markers] == expected


def test_timelines_read_back_as_labels_in_playback_order(timebase, tmp_path):
    result, rate, _, ranges = timebase
    expected = [float(frame / rate) for first, count in ranges for frame in (first, first + count)]
    for path in write_formats(
        tmp_path, [*LINKED_FORMATS, "edl"], lambda writer: render_moments(result, MOMENTS, writer)
    ):
        events = read_labels(path, keep_order=True)
        assert [time for event in events for time in (event.start, event.end)] == pytest.approx(expected, abs=1e-5), (
            path
        )
        assert [(event.label, event.values) for event in events] == [(TITLE, {}), ("laughter", {"rank": 2})]
    for path in write_formats(tmp_path, [*LINKED_FORMATS, "resolve-markers"], lambda writer: writer.render(result)):
        events = read_labels(path)
        assert [event.label for event in events] == [event.label for event in result.events]
        assert [event.start for event in events] == pytest.approx([30, 31, 3700.25], abs=0.5 / rate)


def test_a_mute_disables_the_audio_and_keeps_the_video(tmp_path):
    video = write_video(tmp_path / "show.mov", 25)
    clips = [NamedInterval(0, 4, ""), NamedInterval(6, 10, "")]
    edit_list = EditList(source=str(video), duration=10, clips=clips, muted=[(1, 2), (3, 7)])
    paths = write_formats(tmp_path, [*LINKED_FORMATS, "edl"], lambda writer: writer.render_edit_list(edit_list))
    _, premiere, otio, edl = timelines = read_timelines(paths, 25)
    expected = [[0, 25], [25, 25], [50, 25], [75, 25], [150, 25], [175, 75]]
    is_audible = [True, False, True, False, False, True]
    for timeline in timelines:
        [video_track] = (track for track in timeline["tracks"] if track["kind"] == "Video")
        assert [(clip["frames"], clip["enabled"]) for clip in video_track["clips"]] == [(f, True) for f in expected]
    for timeline in (premiere, otio):
        assert [clip["enabled"] for clip in timeline["tracks"][1]["clips"]] == is_audible
    edl_audio = next(track for track in edl["tracks"] if track["kind"] == "Audio")
    assert [clip["record_start"] for clip in edl_audio["clips"]] == [0, 50, 125]
    assert paths[0].read_text().count('<adjust-volume amount="-96dB"') == is_audible.count(False)


@pytest.mark.parametrize(
    ("rate", "options", "mode", "times"),
    [
        ("24", [], "NON-DROP", "01:01:40:06 01:01:44:00 00:00:04:00 00:00:07:18"),
        ("30000/1001", [], "NON-DROP", "01:01:36:17 01:01:40:09 00:00:03:29 00:00:07:21"),
        ("50", ["-timecode", "10:00:00:00"], "NON-DROP", "11:01:40:13 11:01:44:00 00:00:04:00 00:00:07:37"),
        ("30000/1001", ["-timecode", "01:00:00;00"], "DROP", "02:01:40;07 02:01:43;29 00:00:03;29 00:00:07;21"),
        ("120", [], "NON-DROP", "01:01:40:15 01:01:44:00 00:00:04:00 00:00:07:45"),
    ],
)
def test_an_edl_of_events_follows_the_rate_and_timecode_of_the_video(rate, options, mode, times, tmp_path):
    lines = render_edl(replace(RESULT, source=str(write_video(tmp_path / "my show.mov", rate, *options))))
    assert lines[:2] == ["TITLE: my show", f"FCM: {mode} FRAME"]
    assert lines[-3:] == [
        f"002  AX       AA/V  C        {times}",
        "* FROM CLIP NAME: my show.mov",
        "* COMMENT: applause",
    ]


def test_an_edl_of_variable_rate_video_has_the_nominal_rate(tmp_path):
    inputs = ["-f", "lavfi", "-i", "testsrc2=s=32x18:r=30:d=6"]
    video = run_ffmpeg(*inputs, "-vf", r"select=lt(t\,3)+not(mod(n\,3))", "-fps_mode", "vfr", tmp_path / "show.mkv")
    assert "* TIMEBASE: 30 fps from 00:00:00:00" in render_edl(replace(RESULT, source=str(video)))


def test_an_edl_of_audio_counts_25_frames_from_the_broadcast_wav_time_reference(tmp_path):
    assert "001  AX       AA    C        00:00:30:00 00:00:34:00 00:00:00:00 00:00:04:00" in render_edl(RESULT)
    options = ["-write_bext", 1, "-metadata", f"time_reference={48000 * 36000}"]
    wav = run_ffmpeg("-f", "lavfi", "-i", "sine=d=0.1:r=48000", *options, tmp_path / "recording.wav")
    lines = render_edl(replace(RESULT, source=str(wav)))
    assert "001  AX       AA    C        10:00:30:00 10:00:34:00 00:00:00:00 00:00:04:00" in lines


def test_audio_timelines_have_no_video_clips(wav, tmp_path):
    result = replace(RESULT, source=str(wav))
    paths = write_formats(tmp_path, LINKED_FORMATS, lambda writer: render_moments(result, MOMENTS, writer))
    _, *others = timelines = read_timelines(paths, 25)
    assert all([track["kind"] for track in timeline["tracks"]] == ["Audio"] for timeline in others)
    assert "hasVideo" not in paths[0].read_text()
    assert all(timeline["tracks"][0]["clips"][1]["frames"] == [750, 100] for timeline in timelines)


def test_resolve_markers_on_one_frame_are_joined_and_stay_text():
    result = create_show_result([(2, 3, "a|D:9", 1), (2.01, 4, "b", 1)])
    assert Registry().writers["resolve-markers"].render(result).splitlines()[3:] == [
        "001  001      V     C        00:00:02:00 00:00:02:01 00:00:02:00 00:00:02:01",
        " |C:ResolveColorBlue |M:a\u00a6D:9, b |D:49",
    ]


@pytest.mark.parametrize("name", LINKED_FORMATS)
def test_a_format_that_links_media_refuses_a_pipe(name):
    with pytest.raises(UsageError, match="must be a file"):
        Registry().writers[name].render(replace(RESULT, source="-"))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.edl", "TITLE: a\n001  AX V C 00:00:01:00 00:00:02:00 00:00:00:00 00:00:01:00\n", "frame rate is unknown"),
        ("a.edl", "TITLE: a\n001  AX V D 030 00:00:01:00\n", "a.edl:2: expected a cut"),
        ("a.edl", "TITLE: a\n* TIMEBASE: 0 fps from 00:00:00:00\n", "a.edl: invalid timebase"),
        (
            "a.xml",
            f"<xmeml><track><clipitem><rate><timebase>{'9' * 400}</timebase></rate></clipitem></track></xmeml>",
            "64-bit integer",
        ),
        ("a.xml", "<annotations/>", "root element must be xmeml"),
        ("a.fcpxml", "<fcpxml><resources><asset/><asset/></resources></fcpxml>", "one recording, got 2"),
        ("a.fcpxml", "<fcpxml><resources><asset start='1/0s'/></resources></fcpxml>", "must be a time"),
        ("a.otio", "{}", "invalid OpenTimelineIO"),
    ],
)
def test_a_timeline_that_would_be_misread_is_refused(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(LabelError, match=message):
        read_labels(tmp_path / name)
