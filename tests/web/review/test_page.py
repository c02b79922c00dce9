"""The review page in real browsers."""

import shutil
from contextlib import ExitStack
from urllib.parse import urlsplit

import numpy as np
import pytest
import soundfile
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from fxplugins import Registry
from fxplugins.formats.review import get_review_path, read_review
from fxplugins.media.properties import probe_file
from helpers.browser import COUNT_DRAWING_CALLS, Page
from helpers.commands import run_ffmpeg
from helpers.web import (
    CHIRP_TIMES,
    create_session,
    read_verdicts,
    run_review_command,
    run_server,
    write_chirps,
    write_silent_wav,
)

SUBTITLES = """1
00:00:01,000 --> 00:00:03,500
A man walks into a <b>bar</b>.

2
00:00:18,000 --> 00:00:21,500
Thank you, and good night.
"""


class ReviewPage(Page):
    def __init__(self, driver, exit_stack):
        super().__init__(driver)
        self.exit_stack = exit_stack

    def open(self, *paths, **options):
        self.load(self.exit_stack.enter_context(run_server(create_session(paths, **options))))

    def load(self, url):
        self.driver.get(url)
        self.wait_until(
            "player.readyState && document.querySelector('#queue [role=option], #queue-empty:not([hidden])')"
        )
        self.slow_playback()

    def wait_for_selection(self, expected):
        self.wait_for_text("#selection-details", expected)

    def wait_for_verdicts(self, recording, expected):
        self.wait_until(lambda: read_verdicts(recording) == expected)

    def wait_until_saved(self):
        self.wait_until(lambda: self.get_text("#save-status") == "Saved")

    def get_queue_times(self):
        return self.evaluate("[...document.querySelectorAll('#queue time')].map(time => time.textContent)")

    def open_moments(self):
        self.find("#moments-tab").click()
        self.wait_until("moments.children.length")


@pytest.fixture
def page(driver):
    with ExitStack() as exit_stack:
        page = ReviewPage(driver, exit_stack)
        yield page
        driver.get("about:blank")
    assert page.get_script_errors() == []


@pytest.fixture
def recording(wav, tmp_path):
    return tmp_path / shutil.copy(wav, tmp_path / "show.wav")


def test_keyboard_alone_vets_relabels_draws_and_undoes_in_every_browser(page, recording):
    page.open(recording)
    page.press("j")
    page.wait_for_playback(4 - 1.5)
    page.press("a")
    page.wait_for_playback(10 - 1.5)
    page.press("r2")
    page.press("lwhistle" + Keys.ENTER)
    expected = [
        (4, 6, "laughter", "accepted"),
        (10, 12, "laughter", "rejected"),
        (15, 16, "applause", "accepted"),
        (22, 25, "whistle", "accepted"),
    ]
    page.wait_for_verdicts(recording, expected)
    page.wait_for_text("#queue-summary", "4 of 4 reviewed")
    page.press(",,")
    page.wait_for_verdicts(recording, [*expected[:3], (21.9, 25, "whistle", "accepted")])
    page.press("zzz")
    page.wait_for_verdicts(recording, expected[:3])
    page.press("z", Keys.SHIFT)
    page.wait_for_verdicts(recording, expected)
    page.press(" ")
    page.wait_until("player.paused")
    page.press(Keys.HOME + "d1")
    page.wait_for_verdicts(recording, [(0, 1, "laughter", "accepted"), *expected])
    page.press(Keys.DELETE)
    page.wait_for_verdicts(recording, expected)
    assert read_review(get_review_path(recording)).get_intervals("laughter").negative == [(10, 12), (15, 16)]


def test_pointer_drags_edges_and_draws_events_and_ranges_in_every_browser(page, recording):
    page.open(recording)
    page.drag(27 / 30, 28.5 / 30, "applause")
    page.wait_until(lambda: read_verdicts(recording))
    assert read_verdicts(recording) == [
        (pytest.approx(27, abs=0.1), pytest.approx(28.5, abs=0.1), "applause", "accepted")
    ]
    page.move_to(5 / 30, "laughter").click().perform()
    page.wait_for_range("0:00 to 0:30")
    page.wait_for_selection("0:04.0 to 0:06.0")
    page.drag(6 / 30, 7.5 / 30, "spectrogram")
    page.wait_until(lambda: len(read_verdicts(recording)) == 2)
    assert read_verdicts(recording)[0] == (4, pytest.approx(7.5, abs=0.1), "laughter", "accepted")
    page.drag(2 / 30, 14 / 30, "reviewed")
    page.wait_for_text("#queue-summary", "2 of 4 reviewed")
    page.wait_until_saved()
    negatives = read_review(get_review_path(recording)).get_intervals("laughter").negative
    assert np.ravel(negatives) == pytest.approx([2, 4, 7.5, 14], abs=0.1)


def test_event_plays_with_its_context_and_stops(page, recording):
    page.open(recording, reactions=[(10, 10.1, "laughter", 1)])
    page.evaluate("player.playbackRate = 4")
    page.press("j")
    page.wait_until("player.paused && player.currentTime >= 11.1")
    assert page.evaluate("player.played.start(0)") == pytest.approx(8.5, abs=0.1)
    assert page.evaluate("player.currentTime") < 25


def test_queue_orders_and_filters(page, recording):
    page.open(recording)
    for order, expected in [("confidence", [22, 4, 15, 10]), ("uncertainty", [10, 15, 4, 22])]:
        Select(page.find("#queue-order")).select_by_value(order)
        assert page.get_queue_times() == [f"0:{seconds:02}.0" for seconds in expected]
    Select(page.find("#queue-label")).select_by_value("laughter")
    page.find("#queue-open-only").click()
    page.press("ja")
    page.wait_until(lambda: page.get_queue_times() == ["0:15.0", "0:04.0"])


def test_spectrogram_shows_a_tone_at_its_time_and_frequency(page, tmp_path):
    times = np.arange(30 * 16000) / 16000
    soundfile.write(tmp_path / "tone.wav", 0.3 * np.sin(2 * np.pi * 2000 * times) * (abs(times - 20) < 2), 16000)
    page.open(tmp_path / "tone.wav")
    names = "[...document.querySelectorAll('#lane-names div')]"
    # The page rebuilds its lanes when the analysis arrives, so no element reference is kept.
    lane = f"{names}.find(name => name.title == 'spectrogram').getBoundingClientRect()"
    tick = dict(page.evaluate("JSON.parse(document.getElementById('page-data').text).frequencyTicks"))["2 kHz"]

    def is_bright(time, fraction):
        y = f"{lane}.y - timeline.getBoundingClientRect().y + {fraction} * {lane}.height"
        pixel = f"canvas.getContext('2d').getImageData({time} / 30 * canvas.width, {y}, 1, 1).data[0]"
        return page.evaluate(f"(canvas => {pixel})(timeline.querySelector('canvas'))") > 200

    page.wait_until(lambda: is_bright(18.2, tick) and is_bright(21.8, tick))
    assert not any([is_bright(17.8, tick), is_bright(22.2, tick), is_bright(19, tick / 2)])


def test_moments_are_dropped_reordered_retitled_and_exported_in_every_browser(page, recording):
    recording.with_suffix(".srt").write_text(SUBTITLES)
    page.open(recording, reactions=[(4, 6, "laughter", 0.9), (22, 25, "applause", 1)])
    page.open_moments()
    page.press("j")
    page.wait_for_text("#transcript .included", "A man walks into a bar.")
    page.press("l=Opening <i>joke</i>" + Keys.ENTER)
    page.press(Keys.DOWN, Keys.SHIFT)
    page.wait_until_saved()
    first, second = read_review(get_review_path(recording)).moments
    assert (first.title, second.title) == ("Thank you, and good night.", "=Opening <i>joke</i>")
    page.press("kr")
    page.wait_for_text("#moments-summary", "1 kept")
    page.find("#export").click()
    page.wait_for_text("#export-output", "reel.m4a")
    reel = probe_file(recording.parent / "exports/show-wav/reel.m4a")
    assert reel.duration == pytest.approx(second.end - second.start, abs=0.1)


def test_search_vet_train_and_install_without_leaving_the_page(page, tmp_path):
    first, second = write_chirps(tmp_path / "a.wav", seed=1), write_chirps(tmp_path / "b.wav", seed=2)
    page.open(first, second, reactions=None)
    duration = probe_file(first).duration
    page.drag(CHIRP_TIMES[0] / duration, (CHIRP_TIMES[0] + 1) / duration, "spectrogram")
    page.press("f")
    page.wait_until("document.activeElement.id == 'search-label'")
    page.press("chirp" + Keys.ENTER)
    for count in range(1, 6):
        page.wait_for_selection("open")
        page.press("a")
        page.wait_for_text("#search-summary", f": {count} of")
    page.wait_until_saved()
    accepted = read_verdicts(first) + read_verdicts(second)
    assert len(accepted) == 5
    assert all(any(start < time + 0.5 < end for time in CHIRP_TIMES) for start, end, *_ in accepted)
    page.wait_for_selection("open")
    page.press("t", Keys.SHIFT)
    page.wait_for_text("#accepted-count", "5")
    page.press(Keys.ENTER)
    page.wait_for_text("#training-detections", "New detections")
    assert float(page.get_text("#metrics tbody td:last-child")) > 0.5
    page.find("#queue-tab").click()
    Select(page.find("#queue-label")).select_by_value("chirp")
    page.wait_for_text("#queue-summary", f"of {len(CHIRP_TIMES)} reviewed")
    assert "highlights/chirp" not in Registry().classes
    page.find("#training-tab").click()
    page.find("#install").click()
    page.wait_for_text("#training-notes", "Installed in")
    assert "highlights/chirp" in Registry().classes


def test_second_tab_sees_changes_and_cannot_overwrite_them(page, recording):
    page.open(recording)
    first_tab, url = page.driver.current_window_handle, page.driver.current_url
    page.press("ja")
    page.driver.switch_to.new_window("tab")
    page.load(url)
    page.wait_for_text("#queue-summary", "1 of 4 reviewed")
    # Only actions get through from here on, so this tab's view goes stale.
    page.driver.execute_script("Object.defineProperty(document, 'hidden', {value: true})")
    page.press("j")
    page.wait_for_selection("0:10.0")
    second_tab = page.driver.current_window_handle
    page.driver.switch_to.window(first_tab)
    page.press("r")
    expected = [(4, 6, "laughter", "accepted"), (10, 12, "laughter", "rejected")]
    page.wait_for_verdicts(recording, expected)
    page.driver.switch_to.window(second_tab)
    page.press("a")
    page.wait_for_text("#message", "Another tab changed this first")
    page.press("u")
    page.wait_for_verdicts(recording, [*expected, (15, 16, "laughter", "unsure")])
    page.driver.close()
    page.driver.switch_to.window(first_tab)
    page.wait_for_text("#queue-summary", "3 of 4 reviewed")


def test_killed_server_loses_neither_saved_nor_unsent_actions(page, recording):
    with run_review_command(recording, "--port", "0") as (process, url):
        page.load(url)
        page.press("dlknock" + Keys.ENTER)
        page.wait_for_verdicts(recording, [(0, 1, "knock", "accepted")])
        page.wait_until_saved()
        page.driver.execute_script("Object.defineProperty(document, 'hidden', {value: true})")
        process.kill()
        process.wait()
    page.press(Keys.RIGHT + "da")
    page.wait_for_text("#save-problem", "not responding")
    page.press(Keys.RIGHT + "da")
    page.wait_for_text("#message", "Nothing was changed")
    with run_review_command(recording, "--port", urlsplit(url).port) as (_, new_url):
        page.load(new_url)
        page.wait_for_verdicts(recording, [(0, 1, "knock", "accepted"), (5, 6, "knock", "accepted")])


def test_unplayable_file_gets_a_preview_in_every_browser(page, wav, tmp_path):
    video_input = "-f", "lavfi", "-i", "color=s=64x36:d=30:r=2"
    video = run_ffmpeg(*video_input, "-i", wav, "-c:v", "prores", "-c:a", "ac3", tmp_path / "show.mkv")
    page.open(video)
    page.wait_until("player.videoWidth > 0 && player.checkVisibility()")
    page.press("jj")
    page.wait_for_playback(10 - 1.5)


def test_directory_switches_recordings_and_names_stay_text(page, recording, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    (tmp_path / "broken.wav").write_text("not audio")
    other = tmp_path / shutil.copy(recording, tmp_path / f"{markup}.wav")
    page.open(recording, tmp_path / "broken.wav", other)
    page.press("j", Keys.SHIFT)
    page.wait_for_text("#message", "broken.wav")
    page.press("j", Keys.SHIFT)
    page.wait_until(lambda: markup in page.driver.title and page.get_queue_times())
    page.press(f"jl{markup}" + Keys.ENTER)
    page.wait_for_verdicts(other, [(4, 6, markup, "accepted")])
    for selector in ("#queue", "#lane-names", "#recording"):
        assert markup in page.get_text(selector)
    assert page.evaluate("document.images.length") == 0
    assert not get_review_path(recording).exists()


def test_unreadable_recording_does_not_cancel_opening_the_next_one(page, recording, tmp_path):
    (tmp_path / "broken.wav").write_text("not audio")
    page.open(recording, tmp_path / "broken.wav", tmp_path / shutil.copy(recording, tmp_path / "last.wav"))
    # Both key presses are handled before either response arrives.
    page.driver.execute_script(
        """const options = {key: "J", shiftKey: true};
        for (const _ of [1, 2]) document.body.dispatchEvent(new KeyboardEvent("keydown", options));"""
    )
    page.wait_until(lambda: page.driver.title == "last.wav: review")


def test_unnamed_match_and_empty_edge_field_send_no_invalid_action(page, recording, monkeypatch):
    monkeypatch.setattr("fxplugins.web.review.app.search_recordings", lambda *_: {"matches": [], "notes": []})
    page.open(recording)
    page.press("df")
    page.wait_until("document.activeElement.id == 'search-label'")
    page.press(Keys.ESCAPE + "j")
    page.wait_for_selection("0:00.0 to 0:01.0 · confidence")
    page.press(">")
    page.wait_for_text("#message", "Name the sound")
    page.press("m")
    page.wait_until_saved()
    page.driver.execute_script(
        """document.getElementById("selection-start").value = "";
        document.getElementById("selection-end").dispatchEvent(new Event("change"));"""
    )
    assert page.get_text("#selection-details") == "0:00.0 to 0:01.0 · moment"
    last_moment = read_review(get_review_path(recording)).moments[-1]
    assert (last_moment.start, last_moment.end, last_moment.label) == (0, 1, "moment")
    assert read_verdicts(recording) == []


def test_phone_keeps_the_verdict_buttons_in_view(page, recording):
    with page.emulate(375, 667):
        page.open(recording)
        page.press("j")
        for selector in ("#timeline", "#queue"):
            page.evaluate("document.querySelector(arguments[0]).scrollIntoView()", selector)
            assert page.is_in_viewport("#accept")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        ActionChains(page.driver).click(page.find("#reject")).perform()
        page.wait_for_verdicts(recording, [(4, 6, "laughter", "rejected")])


def test_five_hours_and_ten_thousand_events_in_every_browser(page, tmp_path):
    recording = write_silent_wav(tmp_path / "long.wav", 18_000)
    starts = [round(index * 1.8, 1) for index in range(10_000)]
    reactions = [(start, start + 1, "laughter", 0.9 if start < starts[-1] else 0.5) for start in starts]
    page.open(recording, reactions=reactions, duration=18_000)
    page.wait_for_text("#queue-summary", "0 of 10,000 reviewed")
    assert page.evaluate("document.querySelectorAll('*').length") < 1000
    page.driver.execute_script(COUNT_DRAWING_CALLS)
    page.press("0")
    page.wait_for_range("0:00 to 5:00:00")
    assert 0 < page.evaluate("window.drawingCallCount / window.frameCount") < 10 * page.evaluate("timeline.clientWidth")
    page.evaluate("queue.scrollTop = queue.scrollHeight")
    page.wait_until(lambda: "4:59:58.2" in page.get_queue_times())
    ActionChains(page.driver).move_to_element(page.find("#queue [role=option]:last-child")).click().perform()
    page.wait_for_playback(starts[-1] - 1.5)
    page.press("r")
    page.wait_for_verdicts(recording, [(starts[-1], starts[-1] + 1, "laughter", "rejected")])
    page.wait_for_selection("0:00.0 to 0:01.0")
