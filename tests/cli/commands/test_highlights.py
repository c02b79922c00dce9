import csv
import json
import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import av
import demo
import numpy as np
import pytest
import soundfile

from fxplugins import Detector, FxError
from fxplugins.formats.review import FORMAT_NAME, Header, ReviewedEvent, ReviewedMoment, encode_action, encode_header
from fxplugins.formats.subtitles import TimedText, read_subtitles, render_cues
from helpers.commands import ROOT, invoke_command, run_command, run_ffmpeg
from helpers.moments import install_tone_pack, write_tone_recording

SHORT_MARGINS = ["--lead", 2, "--tail", 0.5]
TONES = ["show.wav", "--pack", "tones"]
UNSAFE_TITLE = '=../<b>"Gotcha" & {\\an8} $(x)</b>.'
CUES = [(2, 9, "A long set-up,"), (9, 11.5, "and a punchline."), (33, 38, "Next joke."), (38.5, 40, UNSAFE_TITLE)]


def parse_intervals(text):
    return [tuple(map(float, line.split("\t")[:2])) for line in text.splitlines()]


def list_moments(*arguments):
    return list(csv.DictReader(invoke_command("highlights", *arguments, "--format", "csv").stdout.splitlines()))


@pytest.fixture
def show(home, tmp_path, monkeypatch):
    """A minute with a short giggle, a long one and a cough, and its subtitles, in the current directory."""
    install_tone_pack(home)
    monkeypatch.chdir(tmp_path)
    events = [(start, end, "speech") for start, end, _ in CUES] + [
        (12, 14, "giggle"),
        (40, 45, "giggle"),
        (53, 59, "cough"),
    ]
    Path("show.srt").write_text(render_cues((TimedText(*cue) for cue in CUES), "srt"))
    return write_tone_recording(tmp_path / "show.wav", 60, events)


def test_one_run_writes_the_list_the_reel_the_clips_and_the_report(wav, tmp_path):
    source = shutil.copy(wav, tmp_path / "-ø 語: show.wav")
    outputs = ["-o", "list.json", "--reel", "a: reel.flac", "--clips", "clips", "--report", "page.html"]
    run_command("highlights", *SHORT_MARGINS, *outputs, "--", source.name, cwd=tmp_path)
    document = json.loads((tmp_path / "list.json").read_text())
    moments = document["events"]
    assert {moment["values"]["rank"] for moment in moments} >= {1, 2}
    for start, end in demo.APPLAUSE:
        assert any(m["start"] < start - 1 and end - 0.5 < m["end"] for m in moments)
    assert document["pack"] == "highlights"
    assert [model["label"] for model in document["models"]] == [model.label for model in Detector().models]
    durations = [moment["end"] - moment["start"] for moment in moments]
    assert soundfile.info(tmp_path / "a: reel.flac").duration == pytest.approx(sum(durations), abs=0.001)
    clip_durations = [soundfile.info(path).duration for path in (tmp_path / "clips").glob("*.wav")]
    assert sorted(clip_durations) == pytest.approx(sorted(durations), abs=0.001)
    assert "-ø 語: show.wav" in (tmp_path / "page.html").read_text()


def test_pipe_gives_the_moments_of_the_file(wav):
    with wav.open("rb") as pipe:
        piped = run_command("highlights", "-", "--top", 1, *SHORT_MARGINS, stdin=pipe).stdout
    assert len(parse_intervals(piped)) == 1
    assert piped == invoke_command("highlights", wav, "--top", 1, *SHORT_MARGINS).stdout


def test_duration_limits_the_total(wav):
    intervals = parse_intervals(invoke_command("highlights", wav, "--duration", 12).stdout)
    assert 0 < sum(end - start for start, end in intervals) <= 12.001


@pytest.mark.parametrize("seconds", [0, 0.2, 5])
def test_silence_has_no_moments_and_no_reel(seconds, tmp_path):
    soundfile.write(tmp_path / "quiet.wav", np.zeros(int(16000 * seconds)), 16000)
    outputs = ["--reel", "reel.mp4", "--clips", "clips", "--report", "page.html", "--embed-audio"]
    process = run_command("highlights", "quiet.wav", *outputs, cwd=tmp_path)
    assert process.stdout == ""
    assert "no moments were found, so nothing was cut" in process.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"quiet.wav", "page.html"}


def test_edl_has_the_video_frame_rate_unless_fps_is_given(wav, tmp_path):
    video = run_ffmpeg("-f", "lavfi", "-i", "color=s=16x16:r=50:d=30", "-i", wav, "-c:a", "copy", tmp_path / "show.mkv")
    [(start, _)] = parse_intervals(invoke_command("highlights", video, "--top", 1, *SHORT_MARGINS).stdout)
    for rate, options in ((50, []), (24, ["--fps", 24])):
        edl = invoke_command("highlights", video, "--top", 1, *SHORT_MARGINS, "--format", "edl", *options).stdout
        seconds, frames = map(int, re.search(r"C +00:00:(\d\d):(\d\d)", edl).groups())
        assert seconds + frames / rate == pytest.approx(start, abs=0.51 / rate)


def test_too_few_chapters_get_a_warning(wav):
    assert "3 or more" in invoke_command("highlights", wav, "--top", 1, "--format", "youtube").stderr


def test_channel_selects_the_audio_that_is_ranked(show):
    left, sample_rate = soundfile.read(show)
    soundfile.write(show, np.stack([np.zeros(len(left)), left], axis=1), sample_rate)
    assert list_moments(*TONES, "--channel", 1) == []
    assert len(list_moments(*TONES, "--channel", 2, "--track", "all")) == 2


def test_only_chooses_a_class_that_is_not_a_highlight_from_any_pack(show):
    assert [row["label"] for row in list_moments(*TONES)] == ["giggle", "giggle"]
    assert [row["label"] for row in list_moments("show.wav", "--only", "tones/cough")] == ["cough"]


def test_lead_that_cannot_be_kept_is_explained(show):
    process = invoke_command("highlights", *TONES, "--lead", 15)
    assert "lead of 12.0 s, not 15 s: it is limited by the start of the recording" in process.stderr


def test_titles_reach_every_output_and_stay_text(show):
    outputs = ["--reel", "best.m4a", "--clips", "clips", "--report", "page.html", "-o", "list.chapters.txt"]
    invoke_command("highlights", *TONES, "--transcript", "show.srt", *outputs)
    titles = ["A long set-up, and a punchline.", UNSAFE_TITLE]
    assert [row["title"] for row in list_moments(*TONES, "--transcript", "show.srt")] == [titles[0], f"'{titles[1]}"]
    assert Path("list.chapters.txt").read_text().startswith(f"0:00 {titles[0]}\n0:32 =../\u2039b\u203a")
    with av.open("best.m4a") as reel:
        assert [chapter["metadata"]["title"] for chapter in reel.chapters()] == titles
    page = Path("page.html").read_text()
    assert titles[0] in page
    assert '<b>"Gotcha' not in page
    best, second = sorted(path.name for path in Path("clips").glob("*.wav"))
    assert "gotcha" in best
    assert "punchline" in second


def test_reels_and_clips_get_retimed_subtitles(show):
    arguments = [*TONES, "--transcript", "show.srt", "--reel", "best.wav", "--clips", "clips"]
    (first_start, first_end), (second_start, _) = parse_intervals(invoke_command("highlights", *arguments).stdout)
    shifts = [-first_start] * 2 + [first_end - first_start - second_start] * 2
    cues = read_subtitles(Path("best.srt")).get_cues()
    assert [cue.text for cue in cues] == [text for *_, text in CUES]
    assert [cue.start for cue in cues] == pytest.approx(
        [cue[0] + shift for cue, shift in zip(CUES, shifts, strict=True)], abs=0.002
    )
    [clip_subtitles] = Path("clips").glob("*-01-*.srt")
    assert [cue.start for cue in read_subtitles(clip_subtitles).get_cues()] == pytest.approx([0.15, 5.65])

    invoke_command("highlights", *TONES, "--reel", "best.wav", "--clips", "clips")
    assert {path.name for path in Path().rglob("*.srt")} == {"show.srt"}


@pytest.mark.parametrize(
    "name", ["list.csv", "list.json", "list.txt", "list.TextGrid", "list.eaf", "list.otio", "list.reaper.csv"]
)
def test_written_list_reads_back_without_analysis(name, show, monkeypatch):
    expected = list_moments(*TONES, "--transcript", "show.srt")
    invoke_command("highlights", *TONES, "--transcript", "show.srt", "-o", name)
    monkeypatch.setattr(Detector, "detect", lambda *_, **__: pytest.fail("the recording was analysed"))
    actual = list_moments("show.wav", "--moments", name)
    assert [row["title"].replace("\u2060", "") for row in actual] == [
        row["title"].replace("\u2060", "") for row in expected
    ]
    for column in ("start", "end"):
        assert [float(row[column]) for row in actual] == pytest.approx(
            [float(row[column]) for row in expected], abs=0.06
        )


def test_list_that_a_spreadsheet_changed_is_rendered_in_its_order(show):
    rows = [
        "Start;End;Label;Confidence;Rank;Score;Title",
        "40,5;42;giggle;1;2;0,5;First; really",
        ";;;;;;",
        "3;4;giggle;1;1;1;",
        "41;99;My pick;;;;",
    ]
    Path("list.csv").write_text("\r\n".join(rows).replace("First; really", '"First; really"'), "utf-8-sig")
    moments = list_moments("show.wav", "--moments", "list.csv", "--reel", "best.wav", "--clips", "clips")
    assert [(row["start"], row["end"], row["rank"], row["title"]) for row in moments] == [
        ("40.500", "42.000", "2", "First; really"),
        ("3.000", "4.000", "1", ""),
        ("41.000", "60.000", "3", "My pick"),
    ]
    reel, sample_rate = soundfile.read("best.wav")
    assert len(reel) / sample_rate == pytest.approx(21.5, abs=0.001)
    pitches = [
        abs(np.fft.rfft(reel[int(time * sample_rate) :][: sample_rate // 10])).argmax() * 10 for time in (1, 2, 3)
    ]
    assert pitches == [2000, 300, 2000]
    assert len(list(Path("clips").iterdir())) == 3


def test_events_replace_the_detections(show):
    Path("labels.txt").write_text("20\t22\tGiggle\n30\t31\tboo\n34\t50\tgiggle?\n52\t59\tcough\n")
    rows = list_moments(*TONES, "--events", "labels.txt", "--lead", 0, "--tail", 0)
    assert [(row["start"], row["end"], row["label"]) for row in rows] == [
        ("20.000", "22.000", "giggle"),
        ("30.000", "31.000", "boo"),
    ]
    assert [row["label"] for row in list_moments(*TONES, "--events", "labels.txt", "--only", "boo")] == ["boo"]


def test_review_file_gives_events_and_moments(show):
    items = {
        "a": ReviewedEvent(40, 45, "giggle", "rejected"),
        "b": ReviewedMoment(20, 25, "giggle", position=2, title="Second"),
        "c": ReviewedMoment(30, 35, "giggle", position=1, title="First"),
        "d": ReviewedMoment(1, 2, "giggle", position=0, kept=False),
    }
    Path("show.wav.review").write_bytes(encode_header(Header(FORMAT_NAME, 1, duration=60)) + encode_action(items))
    [unreviewed] = list_moments(*TONES, "--events", "show.wav.review")
    assert float(unreviewed["start"]) < 12 < 14 < float(unreviewed["end"]) < 20
    assert [row["title"] for row in list_moments("show.wav", "--moments", "show.wav.review")] == ["First", "Second"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("show.wav --reel show.wav", "is an input"),
        ("show.wav --report ./show.wav", "is an input"),
        ("show.wav -o keep.mp4", "--reel"),
        ("show.wav --report keep.mp4", "--reel"),
        ("show.wav -o a.parquet", "no format has the extension"),
        ("show.wav --reel a.html --report a.html", "named for two outputs"),
        ("show.wav --reel a.gif", "a.gif"),
        ("show.wav --clips out --clip-type gif", "gif"),
        ("show.wav --clips show.wav", "is not a directory"),
        ("show.wav --report .", "is a directory"),
        ("show.wav --embed-audio", "needs --report"),
        ("show.wav --top 0", "top must be 1 or more"),
        ("show.wav --transcript show.srt --reel show.mp3", "show.srt is an input"),
        ("show.wav --transcript show.srt --transcribe", "not both"),
        ("show.wav --language en", "need --transcribe"),
        ("show.wav --transcript late.txt", "no timing line"),
        ("show.wav --only coff", "no class named 'coff'"),
        ("show.wav --moments late.txt --top 3", "leave out --top"),
        ("show.wav --moments late.txt -o late.txt", "is an input"),
        ("show.wav --moments late.txt", "moment 1 starts at 1:10.5, after the recording ends at 1:00.0"),
        ("show.wav --events late.txt", "starts at 1:10.5, after the recording ends"),
        ("show.wav --moments point.txt", "moment 1 at 0:05.0 has no duration"),
        ("- --reel a.mp4", "--reel needs a file"),
        ("- --format otio", "otio needs a file"),
        ("missing.wav", "missing.wav: No such file"),
    ],
)
def test_invalid_request_is_refused_and_changes_nothing(arguments, message, show, tmp_path):
    Path("late.txt").write_text("70.5\t80\tgiggle\n")
    Path("point.txt").write_text("5\t5\tgiggle\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(FxError, match=re.escape(message)):
        invoke_command("highlights", *arguments.split(), "--pack", "tones")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_subtitles_at_the_output_path_are_backed_up(show):
    dialogue = Path("show.srt").read_text()
    assert "show.srt.bak" in invoke_command("highlights", *TONES, "-o", "show.srt").stderr
    assert Path("show.srt.bak").read_text() == dialogue


def test_full_disk_keeps_the_previous_reel(wav, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    reel = tmp_path / "reel.wav"
    reel.write_text("previous")
    process = run_command("highlights", wav, "--reel", reel, status=1, preexec_fn=limit_file_size)
    assert "reel.wav: " in process.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["previous"]


def test_python_example_in_the_manual_runs(wav, tmp_path):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/highlights.md").read_text(), re.DOTALL)
    run_ffmpeg("-f", "lavfi", "-i", "color=s=16x16:d=30", "-i", wav, tmp_path / "show.mp4")
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert {path.name for path in tmp_path.iterdir()} == {"show.mp4", "reel.mp4", "clips", "report.html"}
