"""Headless browsers, and a page object whose waits are on conditions."""

import os
import subprocess
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait

from helpers.commands import find_program

WINDOW_SIZE = 1400, 1000
TIMEOUT_SECONDS = 180
POLL_SECONDS = 0.1
CHROMIUM_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--mute-audio",
)
# Counts the drawing calls, which are what a frame costs, without a clock.
COUNT_DRAWING_CALLS = """
window.drawingCallCount = window.frameCount = 0;
const reset = CanvasRenderingContext2D.prototype.reset;
CanvasRenderingContext2D.prototype.reset = function () {
  if (this.canvas.parentElement.id == "timeline") window.frameCount++;
  reset.call(this);
};
for (const name of ["lineTo", "fillRect", "strokeRect"]) {
  const draw = CanvasRenderingContext2D.prototype[name];
  CanvasRenderingContext2D.prototype[name] = function (...values) {
    window.drawingCallCount++;
    draw.apply(this, values);
  };
}
"""


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = find_program("chromium")
    for flag in CHROMIUM_FLAGS:
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(find_program("chromedriver")))


def start_firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = find_program("firefox-esr")
    options.add_argument("--headless")
    options.set_preference("media.volume_scale", "0.0")
    return webdriver.Firefox(options, webdriver.FirefoxService(find_program("geckodriver")))


@contextmanager
def start_webkit():
    """WebKitGTK has no headless mode, so it runs on a virtual display."""
    driver_path = find_program("WebKitWebDriver")
    command = [find_program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1600x1200x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as display:
        try:
            environment = os.environ | {"DISPLAY": f":{display.stdout.readline().strip()}"}
            service = webdriver.WebKitGTKService(driver_path, env=environment)
            with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as driver:
                yield driver
        finally:
            display.terminate()


BROWSERS = {"chromium": start_chromium, "firefox": start_firefox, "webkit": start_webkit}


class Page:
    """The parts that the report and the review page share. Expressions may name elements by their ids."""

    def __init__(self, driver):
        self.driver = driver

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def wait_until(self, condition):
        """Wait for a JavaScript expression or a Python function to be true."""
        check = condition if callable(condition) else lambda: self.evaluate(f"Boolean({condition})")
        WebDriverWait(self.driver, TIMEOUT_SECONDS, POLL_SECONDS).until(lambda _: check(), str(condition))

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def get_text(self, selector):
        return " ".join(self.evaluate("document.querySelector(arguments[0])?.innerText ?? ''", selector).split())

    def wait_for_text(self, selector, expected):
        self.wait_until(lambda: expected in self.get_text(selector))

    def press(self, keys, modifier=None):
        actions = ActionChains(self.driver)
        if modifier:
            actions.key_down(modifier).send_keys(keys).key_up(modifier).perform()
        else:
            actions.send_keys(keys).perform()

    def get_position(self, fraction, lane):
        """Return the window coordinates of a fraction of the timeline's width, near the top of a lane."""
        box = self.evaluate("timeline.getBoundingClientRect().toJSON()")
        names = "[...document.querySelectorAll('#lane-names div')]"
        top = self.evaluate(f"{names}.find(name => name.title == arguments[0]).getBoundingClientRect().top", lane)
        return round(box["left"] + fraction * box["width"]), round(top + 12)

    def move_to(self, fraction, lane, actions=None):
        actions = actions or ActionChains(self.driver, 0)
        actions.w3c_actions.pointer_action.move_to_location(*self.get_position(fraction, lane))
        actions.w3c_actions.key_action.pause()
        return actions

    def drag(self, start_fraction, end_fraction, lane):
        self.move_to(end_fraction, lane, self.move_to(start_fraction, lane).click_and_hold()).release().perform()

    def slow_playback(self):
        """Keep the position near where it was put, however busy the machine is."""
        self.evaluate("player.defaultPlaybackRate = player.playbackRate = 0.0625")

    def wait_for_playback(self, time):
        self.wait_until(f"!player.paused && !player.seeking && Math.abs(player.currentTime - {time} - 0.4) < 0.5")

    def wait_for_range(self, expected):
        self.wait_for_text("#visible-range", expected)

    def is_in_viewport(self, selector):
        """Whether the centre of an element is on the screen and not covered."""
        return self.driver.execute_script(
            """const element = document.querySelector(arguments[0]), box = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));""",
            selector,
        )

    @contextmanager
    def emulate(self, width, height, **media_features):
        """Emulate a touch screen of that size, and CSS media features. Chromium only."""
        send_command = self.driver.execute_cdp_cmd
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        features = [{"name": name.replace("_", "-"), "value": value} for name, value in media_features.items()]
        send_command("Emulation.setDeviceMetricsOverride", metrics)
        send_command("Emulation.setEmulatedMedia", {"features": features})
        try:
            yield
        finally:
            send_command("Emulation.clearDeviceMetricsOverride", {})
            send_command("Emulation.setEmulatedMedia", {"features": []})

    def get_script_errors(self):
        """Return and clear the console's errors, other than failed requests. Only Chromium reports them."""
        entries = self.driver.get_log("browser") if self.driver.name == "chrome" else []
        return [entry for entry in entries if entry["source"] not in {"network", "rendering"}]
