from dataclasses import replace

import numpy as np
import pytest
import soundfile

import fxplugins
from fxplugins import Event, Recording, Registry, TrainingRequest, TrainingSet, UsageError
from fxplugins.evaluation.metrics import count_by_time
from fxplugins.methods.classic import training
from helpers.commands import assert_same_events, invoke_command

RATE = 16000


def synthesise_whistle(rng):
    times = np.arange(int(1.5 * RATE)) / RATE
    hertz = rng.uniform(2500, 3100) + 150 * np.sin(2 * np.pi * rng.uniform(25, 35) * times)
    return 0.2 * np.sin(2 * np.pi * np.cumsum(hertz) / RATE) + rng.normal(0, 0.003, len(times))


def test_a_class_trained_on_clips_detects_its_sound(samples, tmp_path):
    rng = np.random.default_rng(0)
    for index in range(6):
        clip = np.pad(synthesise_whistle(rng), rng.integers(RATE, size=2))
        soundfile.write(tmp_path / f"{index}.wav", clip + rng.normal(0, 3e-4, len(clip)), RATE)
    invoke_command("train", "classic/whistle", tmp_path)
    match, expected = samples.copy(), [Event(start, start + 1.5, "whistle") for start in (2, 14, 27)]
    for event in expected:
        match[event.start * RATE : round(event.end * RATE)] = synthesise_whistle(rng)
    assert_same_events(
        fxplugins.detect(match, rate=RATE, pack="classic", only=["whistle"]).events, expected, within=0.6
    )


def test_adapting_a_bundled_class_improves_its_f1(wav, tmp_path):
    labels = [Event(start, end, "applause") for start, end in ((6, 11), (19, 22), (22, 25))]
    label_path = wav.copy(tmp_path / "show.wav").with_suffix(".txt")
    label_path.write_text("".join(f"{event.start}\t{event.end}\tapplause\n" for event in labels))

    def compute_f1():
        return count_by_time(labels, fxplugins.detect(wav, pack="classic").events, "applause").f1

    original_f1 = compute_f1()
    assert "Before" in invoke_command("train", "applause", tmp_path, "--pack", "classic").stdout
    assert compute_f1() > max(original_f1, 0.9)


def test_the_sample_of_many_examples_contains_every_fold():
    intervals = [Event(start, start + 0.5, "x") for start in range(1300)]
    training_set = TrainingSet(recordings=[Recording(np.ones((13000, 32), np.float32), 0.1, intervals, [], 0)])
    positives = training._collect_positives(training_set, Registry().front_ends["classic-1"])
    assert {fold for _, fold in positives} == {0, 1, 2}


def test_the_stored_negatives_include_the_other_effects_but_not_the_class_itself():
    pack = Registry().pack("classic")
    counts = {
        label: len(training._collect_negatives(TrainingSet(), pack, label)) for label in ("new", "laughter", "cheer")
    }
    assert counts["new"] > max(counts["laughter"], counts["cheer"])


def test_a_pack_without_stored_negatives_asks_for_background_audio():
    registry = Registry()
    pack = replace(registry.pack("classic"), folder=None)
    with pytest.raises(UsageError, match="--background"):
        training.train_class(TrainingRequest("x", TrainingSet(), pack, registry.front_ends["classic-1"]))
