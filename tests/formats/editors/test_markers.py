import csv

import av
import pytest

from fxplugins import LabelError, Registry, find_moments, read_labels
from fxplugins.moments.export import render_moments
from helpers.moments import create_show_result

MARKUP = '=<i>"a,b"\t--> {\\an8}&'
RESULT = create_show_result(
    [(30, 32.5, "laughter", 0.2), (31, 34, "applause", 0.2), (3700.25, 3704, "applause", 1)], 4000
)


def render_events(name, result):
    return Registry().writers[name].render(result)


def render_best_moments(name, **margins):
    return render_moments(RESULT, find_moments(RESULT, **margins), Registry().writers[name])


def test_chapters_start_at_zero_and_name_the_rank():
    expected = "0:00 Start\n0:30 applause (no. 2)\n1:01:40 applause (no. 1)\n"
    assert render_best_moments("youtube", lead=0, tail=0) == expected


def test_every_chapter_lasts_ten_seconds():
    reactions = [(4, 5, "laughter", 1), (20, 21, "laughter", 1), (25, 26, "applause", 1), (57, 58, "applause", 1)]
    expected = "0:00 laughter\n0:20 laughter, applause\n0:50 applause\n"
    assert render_events("youtube", create_show_result(reactions, 60)) == expected


@pytest.mark.parametrize("name", ["vtt", "srt"])
def test_ffmpeg_reads_captions_at_the_time_of_the_event_not_of_the_lead(name, tmp_path):
    path = tmp_path / f"captions.{name}"
    path.write_text(render_best_moments(name))
    with av.open(path) as container:
        cues = [(p.pts * p.time_base, p.duration * p.time_base, bytes(p)) for p in container.demux() if p.size]
    assert cues == [(30, 4, b"[laughter]\n[applause]"), (3700.25, 3.75, b"[applause]")]


def test_reaper_regions_have_start_end_and_length():
    assert render_best_moments("reaper", lead=0, tail=0).splitlines() == [
        "#,Name,Start,End,Length",
        "R1,applause (no. 2),0:30.000,0:34.000,0:04.000",
        "R2,applause (no. 1),1:01:40.250,1:01:44.000,0:03.750",
    ]


def test_audition_markers_are_separated_by_tabs():
    assert render_events("audition", RESULT).splitlines()[:2] == [
        "Name\tStart\tDuration\tTime Format\tType\tDescription",
        "laughter\t0:30.000\t0:02.500\tdecimal\tCue\t",
    ]


def test_a_label_stays_text():
    result = create_show_result([(30, 32, MARKUP, 1)], labels=[MARKUP])
    plain = MARKUP.replace("\t", " ")
    assert list(csv.reader(render_events("reaper", result).splitlines()))[1][1] == f"'{plain}"
    assert list(csv.reader(render_events("audition", result).splitlines(), delimiter="\t"))[1][0] == f"'{plain}"
    assert '[=&lt;i&gt;"a,b" --&gt; {\\an8}&amp;]' in render_events("vtt", result)
    cue = render_events("srt", result).splitlines()[2]
    assert cue.replace("\u2060", "") == f"[{plain}]"
    assert not any(markup in cue for markup in ("<i>", "-->", "{\\"))
    assert not set("<>") & set(render_events("youtube", result))


@pytest.mark.parametrize(
    ("name", "line_count"), [("youtube", 0), ("vtt", 1), ("srt", 0), ("edl", 2), ("reaper", 1), ("audition", 1)]
)
def test_no_events_leave_only_a_header_that_reads_back(name, line_count, tmp_path):
    writer = Registry().writers[name]
    path = tmp_path / f"show.{writer.extension}"
    path.write_text(writer.render(create_show_result([])))
    assert len(path.read_text().splitlines()) == line_count
    assert read_labels(path) == []


@pytest.mark.parametrize("name", ["vtt", "srt", "reaper", "audition", "edl", "resolve-markers"])
def test_markers_read_back_as_labels(name, tmp_path):
    label = MARKUP.replace("\t", " ")
    result = create_show_result([(30, 32.52, "laughter", 1), (3700.2, 3704, label, 1)], 4000)
    writer = Registry().writers[name]
    path = tmp_path / f"show.{writer.extension}"
    path.write_text(writer.render(result))
    events = read_labels(path)
    assert [event.label for event in events] == ["laughter", label]
    assert [time for event in events for time in (event.start, event.end)] == pytest.approx([30, 32.52, 3700.2, 3704])


def test_chapters_read_back_as_points(tmp_path):
    path = tmp_path / "show.chapters.txt"
    path.write_text("0:00 Start\n0:20 laughter, applause (no. 2)\n1:01:40 Well, 12:30 is late\n")
    assert [(event.start, event.end, event.label, event.values) for event in read_labels(path)] == [
        (20, 20, "applause", {"rank": 2}),
        (20, 20, "laughter", {}),
        (3700, 3700, "Well, 12:30 is late", {}),
    ]


def test_a_table_of_clock_times_is_not_read_as_chapters(tmp_path):
    path = tmp_path / "show.txt"
    path.write_text("0:00 0:05 laughter\n0:20 0:22 applause\n")
    assert [(event.start, event.end) for event in read_labels(path)] == [(0, 5), (20, 22)]


def test_dialogue_is_not_read_as_labels(tmp_path):
    path = tmp_path / "show.srt"
    path.write_text("1\n00:00:01,000 --> 00:00:02,000\nHello.\n")
    with pytest.raises(LabelError, match="dialogue and no sound cue"):
        read_labels(path)


def test_several_cues_on_a_line_are_separate_labels_unless_dialogue_is_between_them(tmp_path):
    path = tmp_path / "show.srt"
    path.write_text("1\n00:00:01,000 --> 00:00:02,000\n[laughter] [applause]\n[Ann] Thank you. [sighs]\n")
    assert [event.label for event in read_labels(path)] == ["applause", "laughter"]


def test_a_name_keeps_its_joiners_and_unicode_spaces_but_not_its_control_characters():
    label = "a\u200cb\u202fc\u202ed\x85e"
    assert "a\u200cb\u202fc d e" in render_events("reaper", create_show_result([(30, 32, label, 1)], labels=[label]))
