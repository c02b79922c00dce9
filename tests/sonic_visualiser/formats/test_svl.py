"""The `.svl` writer."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest

import fxplugins
from fxvamp.formats.svl import render_svl
from helpers.commands import assert_same_events, run_command
from helpers.court_pack import ROAR


@pytest.fixture
def result(court, match_wav):
    return fxplugins.detect(match_wav, pack="court")


def test_frames_are_counted_at_the_audio_sample_rate(result):
    root = ElementTree.fromstring(render_svl(result))
    assert root.find("data/model").get("sampleRate") == "22050"
    assert root.find("display/layer").get("model") == root.find("data/model").get("id")
    roar = root.findall("data/dataset/point")[3]
    assert roar.attrib == {"frame": "132300", "duration": "44100", "value": "0.75", "label": ROAR}


def test_suffix_selects_the_format_and_the_file_reads_back(result, match_wav, tmp_path):
    run_command("detect", match_wav, "--pack", "court", "-o", path := tmp_path / "match.svl")
    assert path.read_text("utf-8") == render_svl(result)
    assert_same_events(fxplugins.read_labels(path), result.events, within=1e-4)


def test_empty_audio_gives_a_valid_file(court):
    assert ElementTree.fromstring(render_svl(fxplugins.detect([], rate=8000, pack="court"))).findall(".//point") == []


def test_event_past_the_frame_limit_is_refused(result):
    long_result = replace(result, sample_rate=48000, duration=50_000, events=(fxplugins.Event(44_738, 44_739, "a"),))
    assert f'frame="{44_738 * 48000}"' in render_svl(long_result)
    with pytest.raises(fxplugins.UsageError, match=r"2\^31 samples \(12\.4 h at 48000 Hz\)"):
        render_svl(replace(long_result, events=(fxplugins.Event(44_739, 44_740, "a"),)))
