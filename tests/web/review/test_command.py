import signal
import socket
from urllib.parse import urlsplit

import psutil
import pytest

from fxplugins import FxError
from helpers.browser import TIMEOUT_SECONDS
from helpers.commands import invoke_command
from helpers.web import run_review_command


def test_server_listens_on_loopback_only_and_stops_cleanly(wav):
    with run_review_command(wav.parent, "--port", "0") as (process, url):
        addresses = [each.laddr for each in psutil.Process(process.pid).net_connections() if each.status == "LISTEN"]
        assert addresses == [("127.0.0.1", urlsplit(url).port)]
        assert process.stderr.readline().endswith("Press Ctrl-C to stop.\n")
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=TIMEOUT_SECONDS) == ("", "")
        assert process.returncode == 0


def test_port_in_use_is_reported(wav):
    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.raises(FxError, match="cannot listen on port"):
        invoke_command("review", wav, "--no-open", "--port", listener.getsockname()[1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-"], "not a pipe"),
        (["missing.wav"], "no such file"),
        (["a.wav"], "a.wav"),
        (["a.wav", "b.wav", "--transcript", "a.srt"], "needs a single recording"),
    ],
)
def test_unusable_inputs_are_refused_before_serving(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    for name in ("a.wav", "b.wav"):
        (tmp_path / name).write_text("not audio")
    with pytest.raises(FxError, match=message):
        invoke_command("review", "--no-open", "--port", "0", *arguments)
