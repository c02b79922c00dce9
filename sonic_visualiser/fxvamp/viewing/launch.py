"""Finding and starting Sonic Visualiser."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

_NOT_FOUND_MESSAGE = (
    "Sonic Visualiser was not found. Get it from https://www.sonicvisualiser.org/download.html "
    "or with `apt install sonic-visualiser`, then open the session in it."
)


def _find_executable() -> str | None:
    macos_directories = [Path(root, "Applications/Sonic Visualiser.app/Contents/MacOS") for root in ("/", Path.home())]
    windows_directories = [Path(root, "Sonic Visualiser") for root in filter(None, [os.environ.get("PROGRAMFILES")])]
    search_path = os.pathsep.join(map(str, [*macos_directories, *windows_directories]))
    return shutil.which("sonic-visualiser") or shutil.which("Sonic Visualiser", path=search_path)


def launch_viewer(session: Path) -> str:
    """Start Sonic Visualiser on `session` without waiting for it, and return a message for the user."""
    executable = _find_executable()
    if executable is None:
        return _NOT_FOUND_MESSAGE
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
        return "There is no display here; open the session in Sonic Visualiser on a desktop."
    null = subprocess.DEVNULL
    subprocess.Popen([executable, session.absolute()], stdin=null, stdout=null, stderr=null, start_new_session=True)
    return "Opening it in Sonic Visualiser."
