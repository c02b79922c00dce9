import json
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

from fxplugins import Curve, Event, Model, Result, UsageError, load_audio
from fxplugins.moments.moment import Moment
from fxplugins.times import format_time
from fxplugins.web.report import write_report
from helpers.browser import COUNT_DRAWING_CALLS, Page
from helpers.commands import run_ffmpeg
from helpers.web import create_result

REACTIONS = [(6, 8, "laughter", 0.3), (20, 25, "applause", 1), (22, 23, "laughter", 0.3)]
MOMENTS = [
    Moment(4, 8, "laughter", 2, 0.2),
    Moment(18, 25, "applause", 1, 1, (Event(20, 25, "applause"), Event(22, 23, "laughter"))),
]
PROBLEM = "#media-problem"


class ReportPage(Page):
    def __init__(self, driver, directory):
        super().__init__(driver)
        self.path = directory / "pages" / "report.html"

    def open(self, result, moments=MOMENTS, **options):
        write_report(result, moments, self.path, **options)
        self.load(self.path.as_uri())

    def load(self, url):
        self.driver.get(url)
        self.wait_until(f"player.readyState > 0 || !document.querySelector('{PROBLEM}').hidden")
        self.wait_for_range(" to ")
        self.slow_playback()


@pytest.fixture
def page(driver, tmp_path):
    page = ReportPage(driver, tmp_path)
    yield page
    driver.get("about:blank")
    assert page.get_script_errors() == []


@pytest.fixture
def result(wav, tmp_path):
    return create_result(REACTIONS, 30, source=shutil.copy(wav, tmp_path / "a: #1 ø?.wav"))


def test_page_shows_totals_and_ranks_and_requests_only_its_media(page, result):
    page.driver.get_log("performance")
    page.open(result)
    assert page.evaluate("player.duration") == 30
    assert "4.0 laughs per minute 2 in all, lasting 0:03 (10% of the time)" in page.get_text("#totals")
    assert page.get_text("#moments") == "1 applause, laughter 0:18 7 s 2 laughter 0:04 4 s"
    assert not page.find(PROBLEM).is_displayed()
    messages = [json.loads(entry["message"])["message"] for entry in page.driver.get_log("performance")]
    urls = {m["params"]["request"]["url"] for m in messages if m["method"] == "Network.requestWillBeSent"}
    assert {url.split(":")[0] for url in urls} - {"data"} == {"file"}


def test_events_and_attention_are_drawn_at_their_times(page, result):
    page.open(result)

    def is_blue(time, y):
        pixel = f"canvas.getContext('2d').getImageData({time} / 30 * canvas.width, {y}, 1, 1).data"
        red, _, blue, alpha = page.evaluate(f"(canvas => [...{pixel}])(timeline.querySelector('canvas'))")
        return alpha > 50 and blue > red + 50

    laughter_top, applause_top = 52, 110
    assert [is_blue(time, laughter_top + 9) for time in (5.5, 7, 8.5, 21, 22.5)] == [False, True, False, False, True]
    assert [is_blue(7, laughter_top + y) for y in (32, 54)] == [False, True]
    assert [is_blue(time, applause_top + 32) for time in (7, 21)] == [False, True]


def test_click_plays_from_the_time_or_moment(page, result):
    page.open(result)
    page.move_to(0.4, "laughter").click().perform()
    page.wait_for_playback(12)
    page.find("#moments button").click()
    page.wait_for_playback(18)
    page.wait_until("moments.querySelector('button').ariaCurrent")
    page.move_to(7 / 30, "moments").click().perform()
    page.wait_for_playback(4)


def test_keyboard_shortcuts_in_every_browser(page, result):
    page.open(result)
    for keys, time in [("n", 4), ("n", 18), ("p", 4), (Keys.RIGHT, 9), (Keys.HOME, 0)]:
        page.press(keys)
        page.wait_for_playback(time)
    page.press(" ")
    page.wait_until("player.paused")
    for key, expected in [("=", "0:00 to 0:15"), (Keys.END, "0:15 to 0:30"), ("0", "0:00 to 0:30")]:
        page.press(key)
        page.wait_for_range(expected)


@pytest.mark.parametrize("selector", ["#moments li:last-child button", "#play-all"])
def test_space_on_a_focused_button_pauses_and_resumes_in_every_browser(page, result, selector):
    page.open(result)
    page.find(selector).send_keys(Keys.ENTER)
    page.wait_for_playback(4)
    page.press(Keys.RIGHT)
    page.wait_for_playback(9)
    page.press(" ")
    page.wait_until("player.paused && player.currentTime >= 9")
    page.press(" ")
    page.wait_for_playback(9)


def test_next_reaches_a_moment_at_zero_and_the_list_opens_at_the_top(page, result):
    moments = [Moment(index / 2, index / 2 + 0.5, "laughter", 50 - index, 1) for index in range(50)]
    page.open(result, moments)
    assert page.evaluate("moments.scrollTop") == 0
    page.evaluate("player.playbackRate = 0")
    for rank in (50, 49, 48):
        page.press("n")
        page.wait_for_text("#moments [aria-current] b", str(rank))
        assert page.is_in_viewport("#moments [aria-current]")


def test_event_details_are_rounded_as_the_table_is(page, result):
    page.open(replace(result, events=(Event(6.25, 7.96, "laughter", 0.125), Event(20, 25, "applause", 0.9))))
    expected = f"laughter, {format_time(6.25)} to {format_time(7.96)}, confidence {0.125:.2f}"
    page.press("j")
    page.wait_for_text("#event-details", expected)
    page.press("j")
    page.wait_for_text("#event-details", "applause, 0:20.0 to 0:25.0, confidence 0.90")
    x, y = page.get_position(7 / 30, "laughter")
    for kind, points in [("touchStart", [{"x": x, "y": y}]), ("touchEnd", [])]:
        page.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_text("#event-details", expected)


def test_tooltip_is_current_after_zooming(page, result):
    page.open(result)
    page.move_to(7 / 30, "laughter").perform()
    page.wait_for_text("#tooltip", "laughter, 0:06.0 to 0:08.0, confidence 0.30")
    page.press("+")
    page.wait_for_text("#tooltip", "0:03.5")


def test_wheel_zooms_and_drag_pans_without_playing(page, result):
    page.open(result)
    ActionChains(page.driver).scroll_from_origin(ScrollOrigin(page.find("#timeline"), 0, 0), 0, -208).perform()
    page.wait_for_range("0:07 to 0:22")
    page.drag(0.2, 0.9, "laughter")
    page.wait_for_range("0:00 to 0:14")
    assert page.evaluate("player.paused")


def test_play_all_skips_between_moments_and_stops(page, result):
    page.open(result, [Moment(4, 4.2, "laughter", 1, 1), Moment(18, 18.2, "laughter", 2, 1)])
    page.evaluate("player.playbackRate = 1")
    page.find("#play-all").click()
    page.wait_until("player.paused && player.currentTime >= 18.2")
    assert page.evaluate("player.played.length") == 2
    assert page.find("#play-all").get_attribute("aria-pressed") == "false"


def test_seek_during_play_all_plays_from_there(page, result):
    page.open(result)
    page.find("#play-all").click()
    page.wait_for_playback(4)
    assert page.find("#play-all").get_attribute("aria-pressed") == "true"
    page.evaluate("player.currentTime = 12")
    page.wait_for_playback(12)
    assert page.find("#play-all").get_attribute("aria-pressed") == "false"


def test_video_is_shown_and_stays_visible_on_a_phone_in_forced_colours(page, wav, tmp_path):
    video = run_ffmpeg("-f", "lavfi", "-i", "color=s=64x36:d=30:r=5", "-i", wav, tmp_path / "show.mp4")
    moments = [Moment(index, index + 1, "laughter", 30 - index, 1) for index in range(30)]
    with page.emulate(375, 667, forced_colors="active"):
        page.open(create_result(REACTIONS, 30, source=video), moments)
        assert page.evaluate("player.videoWidth") == 64
        page.press("n")
        page.wait_until(lambda: page.is_in_viewport("#moments [aria-current]"))
        assert page.find("#moments [aria-current]").value_of_css_property("outline-style") == "solid"
        page.evaluate("timeline.scrollIntoView({block: 'end'})")
        assert page.is_in_viewport("#player")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_wrong_chosen_file_gets_a_warning_and_the_right_one_clears_it(page, result, wav, tmp_path):
    write_report(result, MOMENTS, page.path)
    moved_media = shutil.move(result.source, tmp_path / "moved.wav")
    page.load(page.path.as_uri())
    assert "is not where this page expects it" in page.get_text(PROBLEM)
    page.find("#media-chooser").send_keys(str(run_ffmpeg("-i", wav, tmp_path / "other.flac")))
    page.wait_for_text(PROBLEM, "other.flac is not the file")
    page.find("#media-chooser").send_keys(str(moved_media))
    page.wait_until(lambda: not page.find(PROBLEM).is_displayed())


def test_report_of_a_pipe_checks_the_chosen_duration(page, wav, tmp_path):
    page.open(create_result(REACTIONS, 30, source="-"))
    page.find("#media-chooser").send_keys(str(run_ffmpeg("-i", wav, "-t", "10", tmp_path / "short.wav")))
    page.wait_for_text(PROBLEM, "This file lasts 0:10")


def test_server_without_range_requests_is_reported(page, result, tmp_path):
    write_report(result, MOMENTS, page.path)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.load(f"http://127.0.0.1:{server.server_port}/pages/report.html")
        page.wait_for_text(PROBLEM, "does not support range requests")
        server.shutdown()


def test_page_without_javascript_has_a_player_and_a_message(page, result):
    write_report(result, MOMENTS, page.path)
    page.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    try:
        page.driver.get(page.path.as_uri())
        assert "need JavaScript" in page.get_text("header")
        page.wait_until("player.duration == 30")
    finally:
        page.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})


VIDEO_INPUT = "-f", "lavfi", "-i", "color=s=64x36:d=30:r=2"
TWO_TRACKS = "-f", "lavfi", "-i", "anullsrc=d=30", "-map", "1", "-map", "0"


@pytest.mark.parametrize(
    ("name", "arguments", "settings"),
    [
        ("offset.mkv", [*VIDEO_INPUT, "-output_ts_offset", "20"], {}),
        ("ac3.mkv", [*VIDEO_INPUT, "-c:a", "ac3"], {}),
        ("prores.mov", [*VIDEO_INPUT, "-c:v", "prores"], {}),
        ("variable-bitrate.mp3", ["-q:a", "5"], {}),
        ("two-tracks.m4a", TWO_TRACKS, {"track": 2}),
    ],
)
def test_file_that_browsers_misplay_gets_a_preview_on_the_same_timeline(page, tmp_path, name, arguments, settings):
    tone = "-f", "lavfi", "-i", "aevalsrc='sin(3000*t)*between(t,20,22)':d=30:s=32000"
    source = run_ffmpeg(*tone, *arguments, tmp_path / name)
    page.open(replace(create_result(REACTIONS, 30, source=source), settings=settings))
    [preview] = page.path.parent.glob("report.fxpreview.*")
    assert page.evaluate("player.currentSrc") == preview.as_uri()
    assert page.evaluate("player.videoWidth > 0") == (VIDEO_INPUT[-1] in arguments)
    assert not page.find(PROBLEM).is_displayed()
    loud_times = np.flatnonzero(abs(load_audio(preview, 8000)) > 0.3) / 8000
    assert loud_times[[0, -1]] == pytest.approx([20, 22], abs=0.1)


def test_embedded_audio_plays_without_the_file(page, result, tmp_path):
    write_report(result, MOMENTS, page.path, embed_audio=True)
    next(tmp_path.glob("*.wav")).unlink()
    page.load(page.path.as_uri())
    page.wait_until("Math.abs(player.duration - 30) < 0.1")


def test_labels_and_titles_stay_text(page):
    text = '</script><img src=x onerror="document.title=1">{{ data }} <!--'
    moments = [Moment(4, 8, text, 1, 1), Moment(9, 12, text, 2, 1, title=f"title {text}")]
    page.open(create_result([(6, 8, text, 1)], 30, labels=[text]), moments)
    assert page.evaluate("document.images.length") == 0
    for selector in ("#totals", "#moments", "#lane-names"):
        assert text in page.get_text(selector)
    assert f"title {text}" in page.get_text("#moments")


def test_layers_display_names_and_roles_come_from_the_result(page):
    rally = Event(20, 25, "rally", 1, {"strokes": 7})
    models = [Model(label, "#009e73", False, "", "", "", 1) for label in ("kick", "hush")]
    result = Result(
        source="",
        duration=30,
        sample_rate=16000,
        pack="football",
        events=(),
        layers={"rallies": (rally,)},
        models=(replace(models[0], display_name="kicks"), replace(models[1], role="quiet")),
        level=Curve("", "level", 1, create_result([], 30).level.values),
    )
    page.open(result, [Moment(18, 28, "rally", 1, 1, (rally,))])
    assert "rally (7 strokes)" in page.get_text("#moments")
    assert "rallies" in page.get_text("#lane-names")
    assert page.get_text("#totals") == "0.00 kicks per minute 0 in all, lasting 0:00 (0% of the time)"


def test_empty_recording_says_that_it_has_no_moments(page):
    page.open(create_result([], 0), [])
    assert page.find("#no-moments").is_displayed()


def test_five_hours_cost_no_more_drawing_than_the_pixels_allow(page):
    page.open(create_result([(index * 1.8, index * 1.8 + 1, "laughter", 0.5) for index in range(10_000)], 18_000))
    assert page.path.stat().st_size < 1.5e6
    page.driver.execute_script(COUNT_DRAWING_CALLS)
    for key, end in [("+", "2:30:00"), ("+", "1:15:00"), ("0", "5:00:00")]:
        page.evaluate("drawingCallCount = 0")
        page.press(key)
        page.wait_for_range(f"0:00 to {end}")
        assert 0 < page.evaluate("drawingCallCount") < 5 * page.evaluate("timeline.clientWidth")


def test_report_follows_the_output_policy(result, tmp_path):
    with pytest.raises(UsageError, match="names a recording"):
        write_report(result, MOMENTS, tmp_path / "keep.mp4")
    (tmp_path / "page.html").write_text("the user's page")
    write_report(result, MOMENTS, tmp_path / "page.html")
    assert (tmp_path / "page.html.bak").read_text() == "the user's page"
