from pathlib import Path

import pysubs2
import pytest

from fxplugins import Event, LabelError
from fxplugins.formats.editors.sound_cues import find_missing_cues
from fxplugins.formats.subtitles import TimedText, parse_subtitles

SRT = """1
00:00:01,000 --> 00:00:03,000 X1:10 X2:20
{\\an8}<font color="red"><i>1 < 2</i></font>
Second line.

2
00:00:08,000 --> 00:00:09,500
1999

"""
VTT = """WEBVTT - a show

STYLE
::cue(.loud) { color: red }

opening
00:01.000 --> 00:03.000 align:start line:0
<v Ann><c.loud><i>1 &lt; 2</i></c>
Second line.

NOTE checked

00:08.000 --> 00:09.500
1999
"""
ASS = """[Script Info]
ScriptType: v4.00+

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, OutlineColour, BackColour, Bold, Italic, Underline, \
StrikeOut, ScaleX, ScaleY, Spacing, Angle, BorderStyle, Outline, Shadow, Alignment, MarginL, MarginR, MarginV, Encoding
Style: Main,Georgia,31,&H000000FF,&H000000FF,&H00000000,&H00000000,0,0,0,0,100,100,0,0,1,2,2,2,10,10,10,1

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:01.00,0:00:03.00,Main,Ann,0,0,0,,{\\pos(5,5)\\i1}1 < 2{\\i0}\\NSecond line.
Dialogue: 0,0:00:08.00,0:00:09.50,Main,,0,0,0,,1999
"""
CUES = [TimedText(1, 3, "1 < 2\nSecond line."), TimedText(8, 9.5, "1999")]
LAUGH = TimedText(4, 6, "[laughter]")


def parse(text):
    return parse_subtitles(text, Path("show.srt"))


@pytest.mark.parametrize(
    "text", [SRT, VTT, ASS, SRT.replace("\n", "\r\n"), SRT.replace("\n\n", "\n"), SRT.replace(",", ".")]
)
def test_cues_are_plain_text(text):
    assert parse(text).get_cues() == CUES


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_inserting_into_srt_changes_only_the_numbers(line_end):
    expected = SRT.replace("\n2\n", "\n2\n00:00:04,000 --> 00:00:06,000\n[laughter]\n\n3\n").removesuffix("\n")
    assert parse(SRT.replace("\n", line_end)).insert_cues([LAUGH]) == expected.replace("\n", line_end)


def test_inserting_into_webvtt_keeps_styles_identifiers_settings_and_notes():
    expected = VTT.replace("00:08.000", "00:00:04.000 --> 00:00:06.000\n[laughter]\n\n00:08.000")
    assert parse(VTT).insert_cues([LAUGH]) == expected


def test_inserting_into_ass_keeps_styles_and_overrides():
    text = parse(ASS).insert_cues([LAUGH])
    assert all(line in text for line in ASS.splitlines() if line.startswith(("Dialogue", "Style")))
    added = pysubs2.SSAFile.from_string(text)[-1]
    assert (added.start, added.end, added.text, added.style) == (4000, 6000, "[laughter]", "Main")


@pytest.mark.parametrize("target", ["srt", "vtt", "ass"])
@pytest.mark.parametrize("text", [SRT, VTT, ASS])
def test_conversion_keeps_text_times_and_italics(text, target):
    converted = parse(text).convert(target)
    assert parse(converted.text).get_cues() == CUES
    assert ("\\i1" if target == "ass" else "<i>") in converted.text


@pytest.mark.parametrize("label", ["laughter", "a]b {\\an8} <i>", "♪"])
@pytest.mark.parametrize("text", [SRT, VTT, ASS, "", "WEBVTT\n"])
def test_a_second_merge_adds_nothing(text, label):
    events = [Event(0.2, 0.3, label), Event(4, 6, label), Event(5, 7, "applause"), Event(20, 21, label)]
    subtitles = parse(text)
    new_cues = find_missing_cues(subtitles, events)
    assert [(cue.start, cue.end) for cue in new_cues] == [(0.2, 1.2), (4, 7), (20, 21)]
    merged = parse(subtitles.insert_cues(new_cues))
    assert len(merged.get_cues()) == len(subtitles.get_cues()) + 3
    assert find_missing_cues(merged, events) == []


@pytest.mark.parametrize(
    ("text", "is_described"),
    [("(AUDIENCE LAUGHS)", True), ("Right? [Laughing]", True), ("Laughter is good.", False), ("[applause]", False)],
)
def test_an_existing_annotation_describes_an_event_in_other_words(text, is_described):
    subtitles = parse(f"1\n00:00:03,000 --> 00:00:05,000\n{text}\n")
    assert find_missing_cues(subtitles, [Event(4, 6, "laughter")]) == ([] if is_described else [LAUGH])


def test_roll_up_captions_give_each_line_once():
    text = (
        "WEBVTT\n\n00:01.000 --> 00:02.000\n \nso<00:00:01.500><c> then</c>\n\n"
        "00:02.000 --> 00:02.010\nso then\n \n\n00:02.010 --> 00:04.000\nso then\nwe left\n"
    )
    assert parse(text).get_cues() == [TimedText(1, 2, "so then"), TimedText(2.01, 4, "we left")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Just prose.", "no timing line"),
        ("1\n00:00:05,000 --> 00:00:02,000\nA\n", "show.srt:2: the cue from 5 s cannot end at 2 s"),
        (SRT + "3\n00:00:11,000 --> soon\nA\n", "show.srt:11: invalid timing line"),
    ],
)
def test_malformed_subtitles_name_the_line(text, message):
    with pytest.raises(LabelError, match=message):
        parse(text).get_cues()


def test_conversion_to_ass_keeps_cues_whose_times_have_no_decimals():
    converted = parse("1\n00:00:01 --> 00:00:03\n<B>Hello.</B>\n").convert("ass")
    assert converted.get_cues() == [TimedText(1, 3, "Hello.")]
    assert converted.text.rstrip().endswith(r"{\b1}Hello.{\b0}")


def test_conversion_from_ass_keeps_bold_and_escapes_text():
    assert "<b>1 &lt; 2</b>\nSecond line." in parse(ASS.replace("\\i", "\\b")).convert("vtt").text


def test_ass_times_are_clipped_at_zero_and_reversed_events_are_skipped():
    subtitles = parse(ASS.replace("0:00:01.00", "-0:00:01.00").replace("0:00:09.50", "0:00:07.00"))
    assert subtitles.get_cues() == subtitles.convert("srt").get_cues() == [TimedText(0, 3, CUES[0].text)]


def test_ass_output_refuses_times_that_it_cannot_hold():
    with pytest.raises(LabelError, match="under 10 hours, got 10:00:01"):
        parse(ASS).insert_cues([TimedText(36000, 36001, "[laughter]")])
