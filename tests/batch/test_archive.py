"""Output directories that are kept up to date."""

import errno
import os
import re
import resource
import shutil
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import soundfile

from fxplugins import Detector, UsageError
from fxplugins.batch.archive import Archive
from fxplugins.batch.locking import LOCK_NAME
from fxplugins.batch.manifest import MANIFEST_NAME
from helpers.batch import FAULT_PLUGIN
from helpers.commands import FXPLUGINS, restore_default_signals, run_command, run_ffmpeg
from helpers.vamp_hosts import add_classifier, add_verified_pack, wait_until


@pytest.fixture
def add_clip(samples, tmp_path, monkeypatch):
    """Return a function that writes a clip, below the working directory, whose applause starts at `start` seconds."""
    monkeypatch.chdir(tmp_path)

    def add_clip(name, start=3):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(name, samples[(6 - start) * 16000 : 12 * 16000], 16000)

    return add_clip


def update_archive(*inputs, directory="out", detector=None, jobs=1, **options):
    archive = Archive(inputs or ["in"], directory, detector or Detector(only="applause", curves=False), **options)
    return {outcome.target.relative_to(directory).as_posix(): outcome.state for outcome in archive.update(jobs=jobs)}


def read_start_times(directory="out"):
    paths = Path(directory).rglob("*.txt")
    return {path.relative_to(directory).as_posix(): round(float(path.read_text().split()[0])) for path in paths}


def test_output_mirrors_the_input_tree_and_failures_are_listed(add_clip):
    for name, start in {"in/a.wav": 1, "in/2024/v1.2.FLAC": 2, "in/2024/a.wav": 3, "in/.hidden/a.wav": 4}.items():
        add_clip(name, start)
    Path("in/bad.mp3").write_text("Not a sound.")
    Path("in/notes.md").write_text("Not media.")
    Path("in/loop").symlink_to(".")
    command = ("detect", "in", "--only", "applause", "--format", "audacity", "--out-dir", "out", "--jobs", 2)
    process = run_command(*command, status=1)
    assert read_start_times() == {"a.txt": 1, "2024/v1.2.txt": 2, "2024/a.txt": 3}
    assert process.stdout == ""
    assert process.stderr == "error: in/bad.mp3: not audio or video that can be read\n3 written, 1 failed\n"
    assert run_command(*command, status=1).stderr.endswith("3 current, 1 failed\n")


def test_api_on_several_processes_gives_the_same_files(add_clip):
    for start in range(1, 4):
        add_clip(f"in/{start}.wav", start)
    assert update_archive(directory="one", writer="json") == update_archive(directory="two", writer="json", jobs=2)
    assert [path.read_text() for path in sorted(Path("two").glob("*.json"))] == [
        Path(f"one/{start}.json").read_text() for start in range(1, 4)
    ]


def test_only_stale_results_are_recomputed(add_clip):
    for name in "abc":
        add_clip(f"in/{name}.wav")
    update_archive()
    assert set(update_archive().values()) == {"current"}
    add_clip("in/a.wav", 5)
    Path("out/b.txt").unlink()
    assert update_archive() == {"a.txt": "written", "b.txt": "written", "c.txt": "current"}
    assert read_start_times() == {"a.txt": 5, "b.txt": 3, "c.txt": 3}
    assert set(update_archive(force=True).values()) == {"written"}


def test_changed_audio_with_the_same_size_and_mtime_is_stale(add_clip):
    add_clip("in/a.wav")
    update_archive()
    before, data = Path("in/a.wav").stat(), Path("in/a.wav").read_bytes()
    Path("in/a.wav").write_bytes(data[:44] + bytes(32000) + data[44:-32000])
    os.utime("in/a.wav", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (update_archive(), read_start_times()) == ({"a.txt": "written"}, {"a.txt": 4})


@pytest.mark.parametrize(
    "change",
    [
        lambda: {"detector": Detector(curves=False)},
        lambda: {"detector": Detector(only="applause", curves=False, cost_ratios={"applause": 2.5})},
        lambda: {"detector": Detector(only="applause", curves=False, min_duration=1)},
        lambda: {"detector": Detector("classic", only="applause", curves=False)},
        lambda: {"writer": "table"},
        lambda: {"track": 1},
    ],
)
def test_other_models_or_options_make_a_result_stale(add_clip, change):
    add_clip("in/a.wav")
    update_archive()
    assert update_archive(**change()) == {"a.txt": "written"}


def test_archive_that_is_moved_or_copied_stays_current(add_clip):
    add_clip("old/in/a.wav")
    update_archive("old/in", directory="old/out")
    shutil.copytree("old", "copy")
    assert update_archive("copy/in", directory="copy/out") == {"a.txt": "current"}
    Path("old/in").rename("moved")
    assert update_archive("moved", directory="old/out") == {"a.txt": "current"}


def test_inputs_with_one_stem_keep_their_own_results(add_clip):
    add_clip("x/a.wav", 1)
    add_clip("y/a.wav", 2)
    add_clip("z/a.wav", 3)
    add_clip("z/A.flac", 4)
    update_archive("y")
    expected = {"a.txt": 2, "a.wav.txt": 1, "A.flac.txt": 4, "a.wav-2.txt": 3}
    update_archive("x", "y", "z")
    assert read_start_times() == expected
    assert update_archive("z", "y", "x") == dict.fromkeys(expected, "current")


def test_result_never_replaces_an_input(add_clip):
    add_clip("in/a.wav")
    data = Path(shutil.copyfile("in/a.wav", "in/a.txt")).read_bytes()
    assert set(update_archive("in/a.wav", "in/a.txt", directory="in", overwrite=True)) == {"a.wav.txt", "a.txt.txt"}
    assert Path("in/a.txt").read_bytes() == data


def test_user_written_and_corrected_labels_are_kept(add_clip):
    add_clip("in/own.wav")
    add_clip("in/corrected.wav")
    Path("in/own.txt").write_text("9\t10\tlaughter\n")
    assert update_archive(directory="in") == {"own.txt": "kept", "corrected.txt": "written"}
    Path("in/corrected.txt").write_text("7\t8\tapplause\n")
    process = run_command("detect", "in", "--out-dir", "in", "--force")
    assert process.stderr.count("--overwrite replaces it") == 2
    assert read_start_times("in") == {"own.txt": 9, "corrected.txt": 7}
    update_archive(directory="in", overwrite=True)
    assert read_start_times("in") == {"own.txt": 3, "corrected.txt": 3}


def test_labels_saved_during_a_run_are_kept(add_clip):
    add_clip("in/a.wav")
    add_clip("in/b.wav")
    outcomes = Archive(["in"], "out", Detector()).update(jobs=1)
    next(outcomes)
    Path("out/b.txt").write_text("9\t10\tlaughter\n")
    assert [outcome.state for outcome in outcomes] == ["kept"]
    assert read_start_times()["b.txt"] == 9


def test_manifest_tolerates_corrupt_lines_and_is_compacted(add_clip):
    add_clip("in/a.wav")
    for _ in range(6):
        update_archive(force=True)
    manifest_path = Path("out", MANIFEST_NAME)
    assert len(manifest_path.read_text().splitlines()) <= 3
    manifest_path.write_bytes(manifest_path.read_bytes() + b'\n[1]\n\xff\n{"result": "b.t')
    add_clip("in/b.wav")
    assert update_archive() == {"a.txt": "current", "b.txt": "written"}
    assert set(update_archive().values()) == {"current"}


def test_failed_write_keeps_the_previous_result(add_clip):
    add_clip("in/a.wav")
    update_archive(writer="json")
    before = Path("out/a.json").read_bytes()

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    process = run_command("detect", "in", "--format", "json", "--out-dir", "out", status=1, preexec_fn=limit_file_size)
    assert "out/a.json: File too large" in process.stderr
    assert Path("out/a.json").read_bytes() == before
    assert {path.name for path in Path("out").iterdir()} == {"a.json", MANIFEST_NAME, LOCK_NAME}


def test_crashed_process_fails_only_its_file(add_clip, home):
    (home / "plugins/faults.py").write_text(FAULT_PLUGIN)
    valid_names = [f"{letter}{number}" for letter in "as" for number in range(10)]
    for name in (*valid_names, "crash", "raise"):
        add_clip(f"in/{name}.wav")
    lines = run_command("detect", "in", "--out-dir", "out", "--jobs", 2, status=1).stderr.splitlines()
    assert lines[0].startswith("error: in/crash.wav: the worker process crashed")
    assert lines[1:] == ["error: in/raise.wav: ZeroDivisionError: by a plugin", "20 written, 2 failed"]
    assert set(read_start_times()) == {f"{name}.txt" for name in valid_names}


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_interrupted_run_keeps_its_results_and_leaves_no_process(add_clip, home, signal_number):
    (home / "plugins/faults.py").write_text(FAULT_PLUGIN)
    add_clip("in/a.wav")
    add_clip("in/slow.wav")
    command = [FXPLUGINS, "detect", "in", "--only", "applause", "--out-dir", "out", "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=restore_default_signals) as process:
        assert wait_until(lambda: Path("out/a.txt").exists() and Path("in/slow.wav.started").exists())
        process.send_signal(signal_number)
        # Workers share this pipe, so it closes only when they have all ended.
        assert "Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode != 0
    (home / "plugins/faults.py").unlink()
    assert update_archive() == {"a.txt": "current", "slow.txt": "written"}


def test_several_inputs_are_written_to_one_table(add_clip):
    add_clip("b.wav", 1)
    add_clip("a.wav", 2)
    process = run_command("detect", "b.wav", "missing.wav", "a.wav", "--only", "applause", "--format", "csv", status=1)
    rows = [row.split(",") for row in process.stdout.splitlines()[1:]]
    assert [(row[0], round(float(row[1]))) for row in rows] == [("b.wav", 1), ("a.wav", 2)]
    assert process.stderr == "error: missing.wav: No such file or directory\n"


def test_result_of_a_pipe_is_never_current(add_clip):
    for start in (1, 2):
        add_clip("a.wav", start)
        run_command(
            "detect", "-", "--only", "applause", "--out-dir", "out", input=Path("a.wav").read_bytes(), text=False
        )
        assert read_start_times() == {"stdin.txt": start}


def test_directory_without_media_is_refused(tmp_path):
    with pytest.raises(UsageError, match="holds no audio or video"):
        Archive([tmp_path], tmp_path, Detector())


def test_changed_plugin_code_or_data_makes_results_stale(add_clip, home):
    def update_levels():
        return update_archive(detector=Detector("levels"))

    add_clip("in/a.wav")
    (offset_path := home / "plugins/offset.txt").write_text("1")
    add_classifier(home, 3, "np.eye(3)[indices + int(Path(__file__).with_name('offset.txt').read_text())]")
    update_levels()
    (home / "plugins/unrelated.py").write_text(FAULT_PLUGIN.replace("fxplugins.Detector.detect = ", "unused = "))
    assert update_levels() == {"a.txt": "current"}
    offset_path.write_text("+2")
    assert update_levels() == {"a.txt": "written"}
    add_classifier(home, 3, "np.eye(3)[0 * indices]")
    assert update_levels() == {"a.txt": "written"}
    assert Path("out/a.txt").read_text().split("\t")[2:] == ["level 0\n"]


def test_second_run_waits_for_the_first(add_clip):
    for name in "abc":
        add_clip(f"in/{name}.wav")
    outcomes = Archive(["in"], "out", Detector(only="applause", curves=False)).update(jobs=1)
    next(outcomes)
    command = [FXPLUGINS, "detect", "in", "--only", "applause", "--out-dir", "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process, closing(outcomes):
        assert process.stderr.readline() == "another run is writing to out; waiting for it to finish\n"
        assert [outcome.state for outcome in outcomes] == ["written"] * 2
        assert process.stderr.read() == "3 current\n"
    assert process.returncode == 0


def test_plugin_failure_keeps_the_other_classes_and_is_retried(add_clip, home):
    add_clip("in/a.wav", 1)
    add_clip("in/b.wav", 2)
    add_classifier(home, 3, "indices")
    options = "--pack", "highlights,levels", "--only", "applause,level 0", "--out-dir", "out", "--jobs", 2
    for _ in range(2):
        lines = run_command("detect", "in", *options, status=1).stderr.splitlines()
        assert re.fullmatch(r"error: in/a\.wav: plugin \S+levels\.py.* line \d+.*expected.*", lines[0])
        assert lines[2:] == ["2 failed"]
    assert read_start_times() == {"a.txt": 1, "b.txt": 2}


def test_tracks_and_channels_reach_the_worker_processes(add_clip):
    add_clip("applause.wav")
    Path("in").mkdir()
    inputs = "-f", "lavfi", "-i", "anullsrc=d=9:r=16000:cl=mono", "-i", "applause.wav"
    shutil.copy(run_ffmpeg(*inputs, "-map", 0, "-map", 1, "-c:a", "flac", "in/a.mka"), "in/b.mka")
    for selection, has_applause in [({"track": [1, 2]}, True), ({"track": "all", "channel": 1}, False)]:
        assert set(update_archive(jobs=2, **selection).values()) == {"written"}
        assert ["applause" in Path(f"out/{name}.txt").read_text() for name in "ab"] == [has_applause] * 2
    assert set(update_archive(track="all", channel=2).values()) == {"written"}


def test_fast_reaches_the_worker_processes_and_makes_results_stale(add_clip, home):
    add_clip("in/a.wav")
    add_clip("in/b.wav")
    add_verified_pack(home)
    for fast in (False, True):
        assert set(update_archive(detector=Detector("verified", fast=fast), jobs=2).values()) == {"written"}
        assert ["applause" in Path(f"out/{name}.txt").read_text() for name in "ab"] == [fast] * 2


def test_full_disk_stops_the_run(add_clip, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    add_clip("in/a.wav")
    add_clip("in/b.wav")
    monkeypatch.setattr(Path, "write_bytes", raise_disk_full)
    with pytest.raises(OSError, match="No space left") as caught:
        update_archive()
    assert str(caught.value.filename) == "out/a.txt"


@pytest.mark.parametrize("path_type", [str, Path])
def test_single_path_is_one_input(add_clip, path_type):
    add_clip("in/a.wav")
    archive = Archive(path_type("in"), "out", Detector())
    assert [media_input.source for media_input in archive.inputs] == ["in/a.wav"]
