"""The real Sonic Visualiser, scripted on a virtual display."""

import bz2
import colorsys
import csv
import os
import re
import subprocess
from contextlib import contextmanager
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

import fxplugins
from fxvamp.formats.session import write_session
from helpers.commands import assert_same_events, find_program, run_command, run_ffmpeg
from helpers.vamp_hosts import HITS, wait_until


@contextmanager
def start_process(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def run_viewer(tmp_path, user_home):
    """Return a function that runs OSC commands in `tmp_path`, and checks that no dialog appeared."""
    server = [find_program("Xvfb"), "-displayfd", "1", "-screen", "0", "1400x900x24", "-nolisten", "tcp"]
    viewer = find_program("sonic-visualiser")

    def run_viewer(*commands):
        directories = {f"XDG_{kind}": str(user_home) for kind in ("CONFIG_HOME", "DATA_HOME", "RUNTIME_DIR")}
        environment = os.environ | directories | {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb", "LC_ALL": "C.UTF-8"}
        options = {"env": environment, "stderr": subprocess.STDOUT, "cwd": tmp_path}
        version = re.search(r"^\d+\.\d\S*", subprocess.check_output([viewer, "--version"], text=True, **options), re.M)
        # This setting suppresses the first-run dialog.
        (user_home / "sonic-visualiser").mkdir()
        (user_home / "sonic-visualiser/Sonic Visualiser.conf").write_text(
            f"[Preferences]\nnetwork-permission-{version[0]}=false\n[MainWindow]\nsize=@Size(1400 900)\n"
        )
        script, log, final_image = tmp_path / "script", tmp_path / "log", tmp_path / "final.png"
        script.write_text("\n".join([*commands, f'/exportimage "{final_image}"', ""]), "utf-8")
        arguments = [viewer, "--no-audio", "--no-splash", "--osc-script", script]
        with log.open("w") as file, start_process(arguments, stdout=file, **options) as process:
            wait_until(lambda: final_image.exists() or process.poll() is not None)
            search = [find_program("xdotool"), "search", "--onlyvisible", "--name", ".", "getwindowname", "%@"]
            windows = subprocess.check_output(search, text=True, **options).splitlines()
        assert len(windows) == 1, windows
        assert final_image.exists(), log.read_text(errors="replace")

    with start_process(server, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as xvfb:
        display = f":{xvfb.stdout.readline().strip()}"
        yield run_viewer


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def read_regions(path):
    rows = read_csv(path)
    return [fxplugins.Event(float(start), float(start) + float(duration), label) for start, _, duration, label in rows]


def test_session_and_transform_give_the_detected_regions(installed, run_viewer, wav, tmp_path):
    video = run_ffmpeg("-i", wav, "-ar", 48000, "-ac", 2, "-c:a", "alac", tmp_path / "50% ø #1?.m4a")
    run_command("view", video, "--no-open", "-o", session := tmp_path / "50% ø #1?.sv")
    result = fxplugins.detect(video)
    class_index = [model.label for model in result.models].index("applause")
    run_viewer(
        f'/open "{session}"',
        f"/setcurrent 1 {2 + class_index}",
        '/exportlayer "applause.csv"',
        "1",
        '/exportimage "pane.png"',
        "/transform vamp:fxplugins:highlights:events",
        '/exportlayer "transform.csv"',
        '/save "saved.sv"',
    )
    applause = [event for event in result.events if event.label == "applause"]
    assert_same_events(read_regions(tmp_path / "applause.csv"), applause, within=1e-4)
    assert_same_events(read_regions(tmp_path / "transform.csv"), result.events, within=1e-4)

    pixels, counts = np.unique(imread(tmp_path / "pane.png")[..., :3].reshape(-1, 3), axis=0, return_counts=True)
    shade = max((count, tuple(pixel)) for pixel, count in zip(pixels, counts, strict=True) if np.ptp(pixel) > 0.3)[1]
    colour = bytes.fromhex(result.models[class_index].colour[1:])
    assert colorsys.rgb_to_hsv(*shade)[0] == pytest.approx(colorsys.rgb_to_hsv(*colour)[0], abs=0.02)

    # A transform's regions are shaded only if the RDF was read.
    saved = ElementTree.fromstring(bz2.decompress((tmp_path / "saved.sv").read_bytes()))
    (layer,) = (each for each in saved.iterfind("data/layer[@type='regions']") if "Events" in each.get("name"))
    assert layer.get("plotStyle") == "1"


def test_layer_file_and_third_party_hits_and_rallies_load(installed, court, run_viewer, match_wav, tmp_path):
    run_command("detect", match_wav, "--pack", "court", "-o", layer := tmp_path / "match.svl")
    run_command("view", match_wav, "--pack", "court", "--no-open", "-o", session := tmp_path / "match.sv")
    run_viewer(
        f'/open "{session}"',
        "/setcurrent 1 2",
        '/exportlayer "hits.csv"',
        "/setcurrent 3 2",
        '/exportlayer "rallies.csv"',
        "/transform vamp:fxplugins:court:hits",
        '/exportlayer "transform.csv"',
        f'/open "{layer}"',
        "/setcurrent 3 4",
        '/exportlayer "layer.csv"',
    )
    for name in ("hits.csv", "transform.csv"):
        assert [(float(time), label) for time, label in read_csv(tmp_path / name)] == [(hit, "hit") for hit in HITS]
    assert read_csv(tmp_path / "rallies.csv") == [["1.000000000", "3", "3.100000000", "rally"]]
    assert_same_events(
        read_regions(tmp_path / "layer.csv"), fxplugins.detect(match_wav, pack="court").events, within=1e-4
    )


def test_event_past_2_to_the_31_samples_loads(run_viewer, match_wav, tmp_path):
    events = (fxplugins.Event(1, 2, "a"), fxplugins.Event(86_000, 86_002, "a"))
    result = fxplugins.Result(source="", duration=86_400, sample_rate=48000, pack="", events=events)
    write_session(session := tmp_path / "long.sv", result, match_wav)
    run_viewer(f'/open "{session}"', "/setcurrent 1 2", '/exportlayer "regions.csv"')
    assert_same_events(read_regions(tmp_path / "regions.csv"), events)
