import json
import shutil
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import fxplugins
from fxplugins import Event, FxError, LabelError, Plan, Registry, UsageError, train_pack
from fxplugins.methods.sequence.training.tracks import IGNORED_CLASS, label_frames
from helpers.commands import assert_same_events, invoke_command
from helpers.toy_sport import RATE, synthesise_game, write_recording

SAMPLES, EVENTS = synthesise_game(9)
UNTUNED = Plan(grammar_factor=2)


def detect_with(trained, home, samples=SAMPLES):
    fxplugins.write_pack(trained.pack, trained.classes, home / "plugins/toy")
    return fxplugins.detect(samples, rate=RATE, pack="toy")


def test_tuning_disables_no_stage(trained):
    assert trained.pack.settings["off"] == []
    assert trained.held_out_error < 0.05


def test_event_factor_is_stored_and_grammar_factor_is_still_tuned(games_directory):
    invoke_command("train-pack", "toy", games_directory, "--event-factor", 1.25, "--states", 1)
    settings = Registry().pack("toy").settings
    assert settings["event_factor"] == 1.25
    assert "grammar_factor" in settings


def test_ergodic_hmms_can_end_in_any_state_and_detect_every_event(games_directory, home):
    trained = train_pack("toy", games_directory, replace(UNTUNED, ergodic=True, states=2))
    assert all(each.arrays["exits"].min() == 1 and each.hmm.transitions.min() > 0 for each in trained.classes)
    assert_same_events(detect_with(trained, home).events, EVENTS, within=0.04)


def test_the_command_installs_a_pack_and_replaces_it_only_with_replace(games_directory, home):
    options = "--states", 1, "--grammar-factor", 2, "--without", "pitch-limits,Bigram", "--speech", "crowd"
    assert "installed" in invoke_command("train-pack", "toy", games_directory, *options).stderr
    assert Registry().pack("toy").settings["off"] == ["pitch_limits", "bigram"]
    assert [entry.sound.hmm.weights.shape for entry in Registry().members("toy")] == [(1, 3), (1, 16), (1, 3)]
    assert invoke_command("detect", "--pack", "toy", games_directory / "game 0.wav").stdout.count("ball_hit") == 14
    with pytest.raises(UsageError, match="--replace"):
        invoke_command("train-pack", "toy", games_directory)
    with pytest.raises(UsageError, match="already a pack"):
        invoke_command("train-pack", "classic", games_directory)
    (home / "plugins/toy/notes.md").write_text("mine")
    invoke_command("train-pack", "toy", games_directory, "--replace", *options)
    assert (home / "removed/toy/notes.md").read_text() == "mine"


def test_out_never_overwrites_the_recordings(games_directory, tmp_path):
    copy = shutil.copytree(games_directory, tmp_path / "toy")
    with pytest.raises(UsageError, match="not a pack"):
        invoke_command("train-pack", "toy", copy, "--out", tmp_path)
    assert len(list(copy.iterdir())) == 6


@pytest.mark.parametrize(
    ("events", "plan", "cause"),
    [
        ([], UNTUNED, "name 0 classes"),
        ([Event(i / 10, i / 10 + 0.1, f"c{i}") for i in range(49)], UNTUNED, "name 49 classes"),
        ([*EVENTS, Event(1, 1.01, "blip")], UNTUNED, "'blip' covers less"),
        ([*EVENTS, Event(900.5, 901, "crowd")], UNTUNED, "has a label at 900.5 s"),
        ([Event(0, len(SAMPLES) / RATE, "all")], UNTUNED, "needs a second class"),
        (EVENTS, Plan(strokes=["hit"]), "no label named 'hit'"),
        (EVENTS, Plan(off=["all"]), "no stage named"),
        (EVENTS, Plan(event_factor=0), "event_factor"),
    ],
)
def test_unusable_labels_and_options_are_refused_with_the_cause(tmp_path, events, plan, cause):
    with pytest.raises(FxError, match=cause):
        train_pack("toy", write_recording(tmp_path, "game", SAMPLES, events), plan)


@pytest.mark.parametrize("name", ["states", "components"])
def test_an_hmm_size_below_one_is_refused(name):
    with pytest.raises(UsageError, match=f"{name} must be 1 or more, got 0"):
        Plan(**{name: 0})


def test_a_directory_without_labels_or_sound_is_refused(tmp_path):
    with pytest.raises(FxError, match="no recording with a label file"):
        train_pack("toy", tmp_path)
    with pytest.raises(FxError, match="digital silence"):
        train_pack("toy", write_recording(tmp_path, "game", SAMPLES * 0, EVENTS))


@pytest.mark.parametrize(
    ("name", "content"),
    [("second.txt", "not\ta\tlabel\n1\tx\n"), ("second half.txt", "1.5\t2.5\tcrowd\n"), ("second.xlsx", "PK")],
)
def test_an_unreadable_or_unpaired_label_file_stops_training(tmp_path, name, content):
    write_recording(tmp_path, "first", SAMPLES, EVENTS)
    shutil.copy(tmp_path / "first.wav", tmp_path / "second.wav")
    (tmp_path / name).write_text(content)
    with pytest.raises(LabelError, match=name):
        train_pack("toy", tmp_path, UNTUNED)


def test_one_table_labels_several_recordings(tmp_path, home):
    rows = ["filename\tonset\toffset\tevent_label"]
    for seed in range(2):
        samples, events = synthesise_game(seed)
        write_recording(tmp_path, f"game{seed}", samples, []).joinpath(f"game{seed}.txt").unlink()
        rows += [f"game{seed}.wav\t{event.start}\t{event.end}\t{event.label}" for event in events]
    (tmp_path / "labels.tsv").write_text("\n".join(rows))
    assert_same_events(detect_with(train_pack("toy", tmp_path, UNTUNED), home).events, EVENTS, within=0.03)


def test_one_short_recording_with_point_labels_is_enough(tmp_path, home):
    samples, events = synthesise_game(1, point_count=1)
    events = [Event(e.start, e.start, "../<tap>") if e.label == "ball_hit" else e for e in events]
    warnings = []
    (write_recording(tmp_path, "game", samples, events) / "other.wav").touch()
    result = detect_with(train_pack("toy", tmp_path, warn=warnings.append), home, samples)
    assert [event.label for event in result.events] == [event.label for event in events]
    assert [model.label for model in result.models if model.instant] == ["../<tap>"]
    assert result.layers == {}
    assert "other.wav has no label file" in warnings[0]


def test_frames_get_the_shorter_label_and_ignored_time_is_marked():
    events = [Event(0.02, 0.04, "b"), Event(0, 0.06, "a"), Event(0.07, 0.08, "a?"), Event(0.1, 0.1, "b")]
    assert label_frames(events, ["a", "b"], 20).tolist() == [0, 0, 1, 1, 0, 0, 2, IGNORED_CLASS, 2, 2, *[1] * 8, 2, 2]


def test_peak_memory_does_not_grow_with_the_audio(tmp_path, monkeypatch):
    monkeypatch.setattr("fxplugins.media.audio.chunking.CHUNK_SECONDS", 10)
    monkeypatch.setattr("fxplugins.methods.sequence.training.pack._MAX_STATISTICS_FRAMES", 1000)
    monkeypatch.setattr("fxplugins.methods.sequence.training.class_models._MAX_FRAMES_PER_STATE", 500)

    def measure_peak_bytes(copy_count):
        offsets = np.arange(copy_count) * len(SAMPLES) / RATE
        events = [
            Event(event.start + offset, event.end + offset, event.label) for offset in offsets for event in EVENTS
        ]
        directory = write_recording(tmp_path / str(copy_count), "game", np.tile(SAMPLES, copy_count), events)
        tracemalloc.start()
        train_pack("toy", directory, replace(UNTUNED, states=1))
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    measure_peak_bytes(1)
    assert measure_peak_bytes(28) - measure_peak_bytes(8) < 0.1 * 20 * SAMPLES.nbytes


@pytest.mark.parametrize("strokes", ["ball_hit", ""])
def test_highlights_use_the_stored_roles(tmp_path, strokes):
    samples, events = synthesise_game(0)
    events = [replace(event, label="fans") if event.label == "crowd" else event for event in events]
    directory = write_recording(tmp_path / "games", "game", samples, events)
    invoke_command("train-pack", "toy", directory, "--crowd", "fans", "--strokes", strokes, "--grammar-factor", 2)
    arguments = directory / "game.wav", "--pack", "toy", "--lead", 0, "--tail", 0, "--format", "json"
    moments = json.loads(invoke_command("highlights", *arguments).stdout)["events"]
    for fans in (event for event in events if event.label == "fans"):
        assert any(moment["start"] <= fans.start + 0.1 and fans.start + 0.15 <= moment["end"] for moment in moments)
    assert moments[-1]["end"] == pytest.approx(events[-1].end, abs=0.5)
