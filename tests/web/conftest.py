import pytest

from helpers.browser import BROWSERS, WINDOW_SIZE


def pytest_generate_tests(metafunc):
    """Run a test in Chromium, or in every browser if its name ends in `_in_every_browser`."""
    if "driver" in metafunc.fixturenames:
        names = list(BROWSERS) if metafunc.function.__name__.endswith("_in_every_browser") else ["chromium"]
        metafunc.parametrize("driver", names, indirect=True, scope="module")


@pytest.fixture(scope="module")
def driver(request):
    with BROWSERS[request.param]() as browser:
        browser.set_window_size(*WINDOW_SIZE)
        yield browser
