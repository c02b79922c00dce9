"""Training and adaptation from end to end, on synthetic sounds."""

import re
import shlex
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hmmlearn.hmm import GaussianHMM

import fxplugins
from fxplugins import Projection, Registry, Verifier
from fxplugins.formats.review import LabelIntervals
from fxplugins.media.selection import DEFAULT_SELECTION
from fxplugins.methods.highlights.adaptation import adapt_class
from fxplugins.methods.highlights.calibration import fit_scoring_models
from fxplugins.methods.highlights.cross_validation import project_segment
from fxplugins.methods.highlights.custom_hmm import fit_class
from fxplugins.methods.highlights.training import TrainingSegments, calibrate_class
from fxplugins.training.dataset import load_files
from fxplugins.training.saving import install_class
from fxplugins.training.segments import Segment
from fxplugins.training.trainer import train_from_intervals
from fxregistry.contract.training import TrainingRequest, TrainingSet
from helpers.commands import invoke_command
from helpers.inputs import write_labels
from helpers.training import (
    SAMPLE_RATE,
    SOUND_INTERVALS,
    detect_intervals,
    insert_sounds,
    synthesise_beep,
    write_clips,
)

BOUNDARY_TOLERANCE = 0.35
THIRD_PARTY_FRONT_END = """
import numpy as np
import fxplugins

def compute_band_levels(samples):
    powers = np.abs(np.fft.rfft(samples.reshape(-1, 400) * np.hanning(400))[:, 1:]) ** 2
    return 10 * np.log10(powers.reshape(len(powers), 20, -1).mean(axis=2) + 1e-8)

@fxplugins.hookimpl
def register_front_ends(register):
    register(fxplugins.FrontEnd("bands-1", 20, fxplugins.Grid(8000, 400), compute_band_levels))
"""


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    return write_clips(tmp_path_factory.mktemp("clips"), 3)


@pytest.fixture
def match(samples, tmp_path):
    """The demo with three whistles, in its own directory."""
    (directory := tmp_path / "match").mkdir()
    soundfile.write(directory / "match.wav", insert_sounds(samples), SAMPLE_RATE)
    return directory / "match.wav"


def assert_finds_whistles(match, label="whistle"):
    np.testing.assert_allclose(detect_intervals(match, label), SOUND_INTERVALS, atol=BOUNDARY_TOLERANCE)


def test_three_clips_give_a_class_that_changes_no_other(clips, match, home):
    expected = fxplugins.detect(match).events
    label = "../=<whistle>"
    assert "recall" in invoke_command("train", label, clips).stdout
    assert [path.parent for path in home.glob("**/plugin.toml")] == list((home / "plugins").iterdir())
    assert_finds_whistles(match, label)
    assert tuple(event for event in fxplugins.detect(match).events if event.label != label) == expected
    noise = np.random.default_rng(0).normal(0, 0.1, 20 * SAMPLE_RATE)
    assert detect_intervals(noise, label, rate=SAMPLE_RATE) == []


def test_labelled_recording_trains_a_class_and_a_second_label_for_the_same_sound(match, wav):
    write_labels(match, SOUND_INTERVALS, "Whistle")
    invoke_command("train", "whistle", match, "--background", wav)
    assert_finds_whistles(match)
    write_labels(match, SOUND_INTERVALS, "foul")
    assert "same sound: whistle" in invoke_command("train", "foul", match).stderr
    assert_finds_whistles(match, "foul")


def test_classes_become_negatives_for_each_other(clips, samples, match, tmp_path):
    beeps = insert_sounds(samples, synthesise_beep)
    invoke_command("train", "whistle", clips)
    assert detect_intervals(beeps, "whistle", rate=SAMPLE_RATE)
    messages = invoke_command("train", "beep", write_clips(tmp_path / "beeps", 3, synthesise_beep)).stderr
    assert re.search(r"whistle detects \d of the 3 examples of beep", messages)
    assert len(detect_intervals(beeps, "beep", rate=SAMPLE_RATE)) == 3
    assert detect_intervals(match, "beep") == []

    invoke_command(*shlex.split(re.search(r"retrain it: fxplugins (.*)", messages)[1]))
    assert detect_intervals(beeps, "whistle", rate=SAMPLE_RATE) == []
    assert_finds_whistles(match)


def test_third_party_front_end_trains_and_takes_a_custom_hmm(clips, match, home):
    (home / "plugins/bands.py").write_text(THIRD_PARTY_FRONT_END)
    invoke_command("train", "whistle", clips, "--front-end", "bands-1")
    assert Registry().find("whistle").sound.front_end == "bands-1"
    assert_finds_whistles(match)
    invoke_command("remove", "whistle")

    front_end = Registry().front_ends["bands-1"]
    frames = np.vstack([fxplugins.features(fxplugins.load_audio(path, 8000), front_end) for path in clips.iterdir()])
    hmm = GaussianHMM(3, "diag", random_state=0).fit(frames[frames.max(axis=1) > 0])
    sound_class = fit_class("custom", hmm, [clips], front_end="bands-1").sound
    np.testing.assert_array_equal(sound_class.hmm.transitions, hmm.transmat_)
    fxplugins.write_class(sound_class, home / "plugins/custom")
    assert_finds_whistles(match, "custom")
    with pytest.raises(fxplugins.UsageError, match="the HMM has 20 dimensions, and mfcc-1 has"):
        fit_class("custom", hmm, [clips], front_end="mfcc-1")


def test_rejected_events_are_hard_negatives(samples, match, tmp_path):
    soundfile.write(beeps := tmp_path / "beeps.wav", insert_sounds(samples, synthesise_beep), SAMPLE_RATE)
    intervals = {match: LabelIntervals(SOUND_INTERVALS, [], []), beeps: LabelIntervals([], SOUND_INTERVALS, [])}
    result = train_from_intervals("whistle", intervals)
    assert result.figures.f1 > 0.7
    assert install_class(Registry(), result.sound).is_in_use
    assert_finds_whistles(match)
    assert detect_intervals(beeps, "whistle") == []


def test_bundled_class_is_adapted_and_restored(match):
    # The bundled class cannot know that whistles are now to count as laughter.
    write_labels(match, SOUND_INTERVALS, "laughter")
    original = fxplugins.detect(match)
    before, after = map(float, re.findall(r"F1 ([\d.]+)", invoke_command("train", "laughter", match.parent).stdout))
    assert before < 0.5 < after
    actual = detect_intervals(match, "laughter")
    assert all(any(start < onset + 0.75 < end for start, end in actual) for onset, _ in SOUND_INTERVALS)
    assert Registry().find("laughter").sound.highlight
    invoke_command("remove", "laughter")
    restored = fxplugins.detect(match)
    assert (restored.events, restored.models) == (original.events, original.models)


@pytest.mark.parametrize("verifier_logit", [-50, 50])
def test_verifier_is_kept_only_if_it_agrees_with_the_labels(verifier_logit, match, home):
    registry = Registry()
    original = registry.find("laughter").sound
    front_end = registry.front_ends[original.front_end]
    # This verifier has a constant verdict on every frame that the first stage accepts.
    projection = Projection(np.zeros((front_end.dimension, 1)), np.array([verifier_logit]))
    original = replace(original, verifier=Verifier(front_end.name, projection, 0, 1000, 0.6))
    write_labels(match, SOUND_INTERVALS, "laughter")
    training_set = load_files("laughter", [match], [], front_end, DEFAULT_SELECTION, registry)
    result = adapt_class(
        original, TrainingRequest("laughter", training_set, registry.pack(), front_end, (), registry.front_ends)
    )
    assert (result.sound.verifier.weight if result.sound.verifier else 0) == (0.6 if verifier_logit > 0 else 0)
    fxplugins.write_class(replace(result.sound, replaces=True), home / "plugins/laughter")
    assert len(detect_intervals(match, "laughter")) == 3


def test_examples_that_cannot_be_separated_from_the_negatives_are_refused():
    rng = np.random.default_rng(0)
    is_positive = np.arange(50) // 10 == 2
    mixtures = [Segment("clip", rng.normal(size=(50, 1)), is_positive, ~is_positive, 0) for _ in range(20)]
    bundled = [Segment.from_negative_features("rain", rng.normal(size=(50, 1)), 0) for _ in range(1000)]
    segments = TrainingSegments(mixtures, [], bundled, [], set(), set())
    projection = Projection(np.ones((1, 1)), np.zeros(1))
    projected = [project_segment(segment, projection) for segment in segments.get_all()]
    registry = Registry()
    request = TrainingRequest("hiss", TrainingSet(), registry.pack(), registry.front_ends[registry.pack().front_end])
    with pytest.raises(fxplugins.UsageError, match=r"cannot be separated from other sounds \(rain.*add more"):
        calibrate_class(request, segments, projection, projected, fit_scoring_models(projected, 0.08, 1, 500))


def test_single_sample_clicks_give_a_class_whose_confidence_peaks_at_the_click(tmp_path):
    for number in range(3):
        soundfile.write(tmp_path / f"{number}.wav", np.eye(1, SAMPLE_RATE, SAMPLE_RATE // 2)[0], SAMPLE_RATE)
    install_class(Registry(), fxplugins.train("tap", [tmp_path]).sound)
    curve = fxplugins.detect(tmp_path / "0.wav", only=["tap"]).curve("tap")
    assert curve.values.argmax() * curve.step == pytest.approx(0.5, abs=curve.step)
