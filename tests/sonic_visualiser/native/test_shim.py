"""The shim, built with AddressSanitizer, in a real host: extreme audio, failing workers and fuzzed bytes."""

import io
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import fxplugins
import fxvamp
from fxvamp.features import extract_features
from fxvamp.native import protocol
from fxvamp.native.build import build_library
from fxvamp.native.manifest import encode_manifest, get_worker_command
from helpers.commands import find_program
from helpers.vamp_hosts import (
    is_running,
    iter_mutations,
    parse_host_events,
    run_simple_host,
    synthesise_match,
    wait_until,
)

SANITIZER_FLAGS = ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-Wall", "-Wextra", "-Werror"]
SANITIZER_STATUS = 77
# A mock worker that replies with the contents of a file, regardless of the request.
REPLAY_WORKER = f"""
import socket, sys
host = socket.socket(fileno={protocol.SOCKET_DESCRIPTOR})
host.sendall(open(sys.argv[1], "rb").read())
host.shutdown(socket.SHUT_WR)
while host.recv(1 << 20):
    pass
"""


@pytest.fixture(scope="module")
def sanitized_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("sanitized") / "fxplugins.so"
    build_library(library, SANITIZER_FLAGS)
    runtime = subprocess.check_output([find_program("cc"), "-print-file-name=libasan.so"], text=True).strip()
    return library, runtime


class Host:
    """vamp-simple-host with the sanitized shim, and a worker command that the test sets."""

    def __init__(self, sanitized_library, directory, home):
        library, runtime = sanitized_library
        shutil.copy(library, directory)
        self.manifest, self.pids = directory / "fxplugins.manifest", directory / "pids"
        self.plugin = fxvamp.describe("court")
        # The host leaks its own buffers. It is C++, and the shim is C.
        (suppressions := directory / "suppressions").write_text("leak:operator new\n")
        self.environment = {
            "VAMP_PATH": str(directory),
            "LD_PRELOAD": runtime,
            "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}",
            "LSAN_OPTIONS": f"suppressions={suppressions}:print_suppressions=0",
            "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}",
            "COURT_PIDS": str(self.pids),
        }
        self.set_worker(*get_worker_command(home))

    def set_worker(self, *command):
        self.manifest.write_bytes(
            encode_manifest(["/usr/bin/env", "-u", "LD_PRELOAD", *map(str, command)], [self.plugin])
        )

    def __call__(self, *arguments, **environment):
        process = run_simple_host(*arguments, **self.environment | environment)
        assert process.returncode in {0, 1}, process.stderr
        assert "Sanitizer" not in process.stderr
        return process

    def has_no_processes(self):
        pids = self.pids.read_text().split()
        return len(pids) == 2 and wait_until(lambda: not any(map(is_running, pids)), 20)


@pytest.fixture
def host(sanitized_library, tmp_path, home, court):
    return Host(sanitized_library, tmp_path, home)


@pytest.fixture(scope="module")
def long_wav(tmp_path_factory):
    """Long enough that the analysis starts while the host's remaining audio exceeds the buffers."""
    path = tmp_path_factory.mktemp("audio") / "long.wav"
    soundfile.write(path, np.full(8000 * 1200, 100, np.int16), 8000)
    return path


@pytest.mark.parametrize(
    "audio",
    [np.zeros((0, 2)), np.full(3, 0.5), np.tile([[3e38, -3e38, np.nan]], (100_000, 1))],
    ids=["empty", "short", "very loud"],
)
def test_extreme_audio_gives_a_valid_curve(host, tmp_path, home, audio):
    host.plugin = fxvamp.describe("highlights")
    host.set_worker(*get_worker_command(home))
    soundfile.write(path := tmp_path / "extreme.wav", audio, 44100, "FLOAT")
    process = host("fxplugins:highlights:confidence", path)
    assert process.returncode == 0
    assert "ERROR" not in process.stdout + process.stderr
    values = np.array([line.split()[1:] for line in process.stdout.splitlines()], float)
    assert len(values) == pytest.approx(len(audio) / 44100 / host.plugin.get_output("confidence").step, abs=1)
    assert ((values >= 0) & (values <= 1)).all()


@pytest.mark.parametrize("phase", ["start", "middle", "end"])
@pytest.mark.parametrize(
    ("fault", "cause"), [("die", "ended unexpectedly"), ("raise", "injected failure"), ("hang", "stopped responding")]
)
def test_worker_failure_is_reported_and_leaves_no_process(host, long_wav, match_wav, phase, fault, cause):
    audio = long_wav if phase == "middle" else match_wav
    # On a busy machine a short timeout can pass before the worker reaches its fault.
    for timeout in ["1", "4", "16", "60"] if fault == "hang" else [""]:
        process = host("fxplugins:court", audio, COURT_FAULT=f"{phase}:{fault}", FXPLUGINS_VAMP_TIMEOUT=timeout)
        if host.pids.exists() and host.pids.read_text():
            break
    assert cause in process.stderr
    if phase == "start":
        assert process.returncode == 1
    else:
        (event,) = parse_host_events(process)
        assert event.label.startswith("ERROR: ")
        assert cause in event.label
    assert host.has_no_processes()


def test_failed_curve_is_nan(host, match_wav):
    process = host("fxplugins:court:hit-confidence", match_wav, COURT_FAULT="end:die")
    assert process.stdout.split()[1:3] == ["nan", "ERROR:"]


def test_missing_worker_fails_analysis_but_not_listing(host, match_wav):
    host.manifest.write_bytes(encode_manifest(["/no/such/python"], [host.plugin]))
    listing = host("--list-outputs")
    assert ("vamp:fxplugins:court:rallies" in listing.stdout.split(), listing.stderr) == (True, "")
    process = host("fxplugins:court", match_wav)
    assert process.returncode == 1
    assert "cannot start /no/such/python" in process.stderr


def test_unsupported_sample_rate_fails_initialisation(host, tmp_path):
    soundfile.write(path := tmp_path / "slow.wav", np.zeros(500), 111)
    process = host("fxplugins:court", path)
    assert process.returncode == 1
    assert "sample rate of 111" in process.stderr


def test_hung_worker_exits_when_the_host_is_killed(host, match_wav):
    environment = os.environ | host.environment | {"COURT_FAULT": "end:hang"}
    command = [find_program("vamp-simple-host"), "fxplugins:court", match_wav]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: host.pids.exists() and host.pids.read_text())
        process.kill()
    assert host.has_no_processes()


def test_invalid_calls_and_reset_after_a_worker_crash(host):
    script = """
import numpy, psutil, vampyhost
plugin = vampyhost.load_plugin("fxplugins:court", 8000, vampyhost.ADAPT_NONE)
for arguments in [(1, 2048, 1024), (65, 1024, 1024), (1, 0, 0)]:
    try:
        plugin.initialise(*arguments)
    except TypeError:
        print("refused")
plugin.initialise(2, 70000, 70000)
psutil.Process().children()[0].kill()
for _ in range(2):
    plugin.process_block(numpy.ones((2, 70000), "f"), vampyhost.RealTime(0, 0))
    print(plugin.get_remaining_features()[0][0]["label"][:5])
    plugin.get_remaining_features()
    plugin.reset()
plugin.unload()
print(psutil.Process().children())
"""
    # CPython itself leaks at exit.
    environment = os.environ | host.environment | {"ASAN_OPTIONS": "detect_leaks=0"}
    stdout = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True, timeout=120)
    assert stdout.split() == ["refused"] * 3 + ["ERROR", "=roar", "[]"]


def test_fuzzed_replies_do_not_corrupt_the_host(host, match_wav, tmp_path):
    result, sink = fxplugins.detect(synthesise_match(8000)[:20000], rate=8000, pack="court"), io.BytesIO()
    protocol.send_reply(sink)
    protocol.send_reply(
        sink, [protocol.encode_features(extract_features(each, result), 0) for each in host.plugin.outputs]
    )
    reply = tmp_path / "reply"
    host.set_worker(sys.executable, "-IS", "-c", REPLAY_WORKER, reply)
    reply.write_bytes(sink.getvalue())
    assert [event.label for event in parse_host_events(host("fxplugins:court", match_wav))] == ["hit"]
    rejected_count = 0
    for mutated in iter_mutations(sink.getvalue(), 60, seed=1):
        reply.write_bytes(mutated)
        rejected_count += "fxplugins: ERROR" in host("fxplugins:court", match_wav).stderr
    assert rejected_count > 30


def test_fuzzed_manifests_do_not_corrupt_the_host(host):
    original, rejected_count = host.manifest.read_bytes(), 0
    for mutated in [b"", *iter_mutations(original, 80, seed=2)]:
        host.manifest.write_bytes(mutated)
        rejected_count += "missing or damaged" in host("--list-full").stderr
    assert rejected_count > 30
    host.manifest.unlink()
    assert "fxplugins vamp install" in host("--list-ids").stderr
