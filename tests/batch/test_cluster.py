"""The Dask runner, on a real cluster on the loopback interface."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from distributed import Client

from fxplugins import Archive, Detector, PluginError, Registry, UsageError, write_class
from fxplugins.batch import cluster as cluster_module
from helpers.batch import FAULT_PLUGIN
from helpers.commands import FXPLUGINS, run_command
from helpers.vamp_hosts import wait_until

LOOPBACK_OPTIONS = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """A scheduler and its workers, with their own home and working directory."""

    def __init__(self, directory):
        self._directory = directory
        self.processes = []
        self.scheduler = self._start_process("dask_scheduler", ["--port", "0", "--scheduler-file", "scheduler.json"])
        path = directory / "scheduler.json"
        assert wait_until(lambda: path.exists() and path.read_text().endswith("}"))
        self.address = json.loads(path.read_text())["address"]

    def start_worker(self, *, has_fxplugins=True):
        options = [self.address, "--nthreads", "1", "--no-nanny", "--local-directory", self._directory]
        return self._start_process("dask_worker", options, has_fxplugins=has_fxplugins)

    def wait_for_workers(self, worker_count):
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(worker_count, timeout=200)

    def _start_process(self, module, options, *, has_fxplugins=True):
        script = f"from distributed.cli.{module} import main; main()"
        if not has_fxplugins:
            script = f"import sys; sys.modules['fxplugins'] = None; {script}"
        environment = os.environ | {"FXPLUGINS_HOME": str(self._directory)}
        command = [sys.executable, "-c", script, *LOOPBACK_OPTIONS, *options]
        self.processes.append(subprocess.Popen(command, cwd=self._directory, env=environment))
        return self.processes[-1]


@pytest.fixture
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    for process in cluster.processes:
        process.kill()
        process.wait()


@pytest.fixture
def add_inputs(wav, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    return lambda *names: [shutil.copyfile(wav, f"in/{name}.wav") for name in names]


def test_user_plugins_run_on_a_cluster_that_loses_a_worker(cluster, add_inputs, home):
    workers = [cluster.start_worker() for _ in range(2)]
    names = [*"abcde", "once", *"wxyz"]
    add_inputs(*names)
    Path("in/bad.wav").write_text("Not a sound.")
    write_class(replace(Registry().find("applause").sound, label="ovation"), home / "plugins/ovation")
    Registry().set_enabled(["cheer"], False)
    list(Archive(["in"], "local", Detector(curves=False), "json").update(jobs=1))
    (home / "plugins/faults.py").write_text(FAULT_PLUGIN)
    cluster.wait_for_workers(2)

    options = "--format", "json", "--out-dir", "remote", "--scheduler", cluster.address
    error, summary = run_command("detect", "in", *options, status=1).stderr.splitlines()
    assert ("bad.wav: " in error, summary) == (True, "10 written, 1 failed")
    assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}
    for name in names:
        text = Path(f"remote/{name}.json").read_text()
        assert "ovation" in {event["label"] for event in json.loads(text)["events"]}
        assert text == Path(f"local/{name}.json").read_text()

    (home / "plugins/faults.py").unlink()
    newer_detector = Detector()
    newer_detector.settings["version"] = "99"
    with pytest.raises(PluginError, match="models differ"):
        list(Archive(["in"], "newer", newer_detector).update(scheduler=cluster.address))


def test_worker_without_fxplugins_is_named_in_one_line(cluster, add_inputs):
    add_inputs("a")
    cluster.start_worker(has_fxplugins=False)
    cluster.wait_for_workers(1)
    (line,) = run_command("detect", "in", "--scheduler", cluster.address, status=1).stderr.splitlines()
    assert line.startswith("error: fxplugins is not installed on the Dask worker tcp://127.0.0.1:")


def test_losing_the_last_worker_is_an_error(cluster, add_inputs, home, monkeypatch):
    add_inputs("crash")
    detector = Detector()
    (home / "plugins/faults.py").write_text(FAULT_PLUGIN)
    monkeypatch.setattr(cluster_module, "_NO_WORKER_TIMEOUT_SECONDS", 1)
    messages = []

    def start_worker_on_warning(message):
        messages.append(message)
        cluster.start_worker()

    with pytest.raises(UsageError, match="has had no worker for 1 s"):
        list(Archive(["in"], "out", detector).update(scheduler=cluster.address, warn=start_worker_on_warning))
    assert messages == [f"waiting for a worker to join {cluster.address}"]


def test_losing_the_scheduler_is_one_line_and_keeps_finished_results(cluster, add_inputs, home):
    add_inputs("a", "slow")
    (home / "plugins/faults.py").write_text(FAULT_PLUGIN)
    for _ in range(2):
        cluster.start_worker()
    cluster.wait_for_workers(2)
    command = [FXPLUGINS, "detect", "in", "--out-dir", "out", "--scheduler", cluster.address]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert wait_until(lambda: Path("out/a.txt").exists() and Path("in/slow.wav.started").exists())
        cluster.scheduler.kill()
        stderr = process.communicate(timeout=120)[1]
    assert stderr == f"error: the connection to the Dask scheduler at {cluster.address} was lost\n"
    assert process.returncode == 1


def test_unreachable_scheduler_is_named(wav, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "_CONNECT_TIMEOUT_SECONDS", 0.3)
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed_socket.getsockname()[1]}"
        with pytest.raises(UsageError, match=f"no Dask scheduler answers at {address}"):
            list(Archive([wav], tmp_path, Detector()).update(scheduler=address))
