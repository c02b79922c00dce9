"""The native plugin in vamp-simple-host and in the `vamp` module, against the command line and `collect`."""

import json

import demo
import numpy as np
import psutil
import pytest
import soundfile
import soxr
import vamp
import vampyhost

import fxplugins
import fxvamp
from helpers.commands import assert_same_events, run_command, run_ffmpeg
from helpers.court_pack import ROAR
from helpers.vamp_hosts import (
    HITS,
    ROARS,
    convert_features,
    parse_host_events,
    run_simple_host,
    synthesise_match,
)

pytestmark = pytest.mark.usefixtures("installed", "court")


def get_command_line_events(*arguments):
    document = json.loads(run_command("detect", "--format", "json", *arguments).stdout)
    return [fxplugins.Event(**event) for event in document["events"]]


def process_audio(plugin, audio, rate, block, start_seconds=0):
    for start in range(0, len(audio), block):
        padded = np.zeros((1, block), np.float32)
        padded[0, : len(audio) - start] = audio[start : start + block]
        plugin.process_block(padded, vampyhost.frame_to_realtime(start_seconds + start, rate))


@pytest.mark.parametrize(
    ("rate", "channels", "sizes"),
    [
        (44100, 1, [(0, 0), (441, 441)]),
        (44100, 2, [(1024, 1024)]),
        (48000, 1, [(100_000, 100_000)]),
        (48000, 2, [(0, 0), (4096, 1000)]),
    ],
)
def test_both_hosts_give_the_command_lines_events(samples, tmp_path, rate, channels, sizes):
    mono = soxr.resample(samples, demo.RATE, rate)
    # A host that mixed these channels itself would get silence.
    audio = np.stack([mono, -mono][:channels])
    soundfile.write(path := tmp_path / "show.wav", audio.T, rate, "FLOAT")
    expected = get_command_line_events(path)
    assert_same_events(parse_host_events(run_simple_host("fxplugins:highlights:events", path)), expected)
    for block, step in sizes:
        actual = vamp.collect(audio, rate, "fxplugins:highlights", "events", block_size=block, step_size=step)
        events = convert_features(actual["list"])
        assert_same_events(events, expected)
        assert [e.confidence for e in events] == pytest.approx([e.confidence for e in expected], abs=1e-3)


def test_offline_pack_applies_cost_ratio_parameters(wav):
    ratios = {f"{label}-cost-ratio": 0.01 for label in ("applause", "cheer", "laughter")}
    expected = get_command_line_events(wav, "--pack=classic", *(f"--cost-ratio={k.split('-')[0]}=0.01" for k in ratios))
    audio, _ = soundfile.read(wav, dtype="float32")
    actual = vamp.collect(audio, demo.RATE, "fxplugins:classic", parameters=ratios)
    assert_same_events(convert_features(actual["list"]), expected)


def test_sequence_pack_gives_the_command_line_events(data, tmp_path):
    rally = run_ffmpeg("-i", data / "rallies/rome_djokovic_delpotro.flac", "-ar", 48000, tmp_path / "rally.wav")
    expected = get_command_line_events(rally, "--pack=tennis")
    assert_same_events(parse_host_events(run_simple_host("fxplugins:tennis:events", rally)), expected)


def test_reset_discards_audio_and_times_start_at_the_first_block():
    rate, block, audio = 48000, 2048, synthesise_match(48000)
    expected = fxplugins.detect(audio, rate=rate, pack="court").events
    plugin = vampyhost.load_plugin("fxplugins:court", rate, vampyhost.ADAPT_NONE)
    plugin.initialise(1, block, block)
    process_audio(plugin, np.ones(5 * rate, np.float32), rate, block)
    for start_seconds in (0, 100, -3):
        plugin.reset()
        process_audio(plugin, audio, rate, block, start_seconds * rate)
        assert_same_events(convert_features(plugin.get_remaining_features()[0]), expected, shift=start_seconds)
    plugin.unload()


def test_concurrent_instances_are_independent_and_leave_no_process():
    before = psutil.Process().children()
    plugins = [vampyhost.load_plugin("fxplugins:court", 8000, vampyhost.ADAPT_NONE) for _ in range(2)]
    plugins[1].set_parameter_values({"hit-cost-ratio": 50.0})
    for plugin in plugins:
        plugin.initialise(1, 512, 512)
        process_audio(plugin, synthesise_match(8000), 8000, 512)
    assert len(psutil.Process().children()) == len(before) + 2
    assert [event.label for event in convert_features(plugins[1].get_remaining_features()[0])] == [ROAR] * 2
    for plugin in plugins:
        plugin.unload()
    assert psutil.Process().children() == before


def test_signal_in_one_of_six_channels_is_detected(samples):
    audio = np.zeros((6, len(samples)), np.float32)
    audio[5] = samples
    expected = fxplugins.detect(audio, rate=demo.RATE).events
    assert_same_events(convert_features(vamp.collect(audio, demo.RATE, "fxplugins:highlights")["list"]), expected)


@pytest.mark.parametrize("output", ["events", "hits", "rallies", "hit-confidence", "confidence"])
def test_collect_returns_what_the_real_host_does(output):
    arguments = synthesise_match(8000), 8000, "fxplugins:court", output
    ((shape, expected),) = vamp.collect(*arguments).items()
    actual = fxvamp.collect(*arguments)
    assert list(actual) == [shape]
    if shape == "list":
        assert expected
        for actual_feature, expected_feature in zip(actual["list"], expected, strict=True):
            assert actual_feature.keys() == expected_feature.keys()
            assert actual_feature.pop("label") == expected_feature["label"]
            for key, value in actual_feature.items():
                assert value == pytest.approx(
                    expected_feature[key] if key == "values" else float(expected_feature[key])
                )
    else:
        assert actual[shape][0] == pytest.approx(float(expected[0]))
        np.testing.assert_array_equal(actual[shape][1], expected[1], strict=True)


def test_padding_does_not_lengthen_an_event_and_prints_stay_out_of_the_results(match_wav):
    actual = parse_host_events(run_simple_host("fxplugins:court:events", match_wav))
    assert [event.start for event in actual[:3]] == pytest.approx(HITS)
    assert (actual[-1].start, actual[-1].end, actual[-1].label) == (*map(pytest.approx, ROARS[-1]), ROAR)


def test_host_reads_the_descriptor(installed):
    assert vamp.get_category_of("fxplugins:court") == ["Classification", "Sound Events"]
    descriptor = fxvamp.describe("court")
    plugin = vampyhost.load_plugin("fxplugins:court", 44100, vampyhost.ADAPT_NONE)
    assert [(p["identifier"], p["defaultValue"]) for p in plugin.parameters] == [
        (p.identifier, p.default) for p in descriptor.parameters
    ]
    types = {"FixedSampleRate": vampyhost.FIXED_SAMPLE_RATE, "VariableSampleRate": vampyhost.VARIABLE_SAMPLE_RATE}
    keys = "identifier", "unit", "sampleType", "hasDuration", "binCount"
    assert [tuple(output[key] for key in keys) for output in plugin.get_outputs()] == [
        (o.identifier, o.unit, types[o.sample_type], o.has_duration, len(o.bin_names)) for o in descriptor.outputs
    ]
    assert plugin.get_output("confidence")["binNames"] == ["hit", ROAR]
    plugin.unload()


def test_worker_ignores_the_working_directory_and_python_path(match_wav, tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    assert parse_host_events(run_simple_host("fxplugins:court", match_wav, PYTHONPATH=str(tmp_path)))


def test_worker_memory_does_not_grow_with_the_audio():
    rate, before = 48000, set(psutil.Process().children())
    plugin = vampyhost.load_plugin("fxplugins:court", rate, vampyhost.ADAPT_NONE)
    plugin.initialise(1, rate, rate)
    (worker,) = set(psutil.Process().children()) - before
    resident_bytes = []
    for minutes in (15, 45):
        for _ in range(minutes):
            process_audio(plugin, np.full(60 * rate, 0.01, np.float32), rate, rate)
        resident_bytes.append(worker.memory_info().rss)
    plugin.unload()
    # Even resampled, those 45 minutes would take 86 MB.
    assert resident_bytes[1] - resident_bytes[0] < 30e6
