"""What `train` makes of its arguments, directories and label files. The model fitting is stubbed."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile

import fxplugins
from fxplugins import Registry, UsageError, read_class, write_class
from fxplugins.methods.highlights.analyser import HIGHLIGHTS
from fxregistry.contract.training import Confusion
from helpers.commands import invoke_command, run_ffmpeg
from helpers.inputs import INTERVALS, RATE, snapshot_files, write_labels


@pytest.fixture
def clips(show, tmp_path):
    (directory := tmp_path / "sounds/claps").mkdir(parents=True)
    for second in (6, 7, 8):
        soundfile.write(directory / f"{second}.wav", show[second * RATE :][:RATE], RATE)
    return directory


def list_positive_intervals(training_inputs):
    return [
        (each.start, each.end)
        for recording in training_inputs.training_set.recordings
        for each in recording.positive_intervals
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--background shows x sounds", "takes every path after it"),
        ("--background=shows x sounds", "takes every path after it"),
        ("x --background shows sounds", "leaves no examples"),
        ("x sounds --background", "needs at least one"),
        ("--repalce x sounds", "no option --repalce"),
        ("x sounds --repalce", "no option --repalce"),
        ("sounds/claps/6.wav sounds", "the first argument is the label"),
        ("x sounds shows/show.txt", "labels none of these recordings"),
        ("x sounds --out shows/show.wav/x", "is a file"),
    ],
)
def test_mistyped_command_is_explained(words, message, clips, recording, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(fxplugins.FxError, match=message):
        invoke_command("train", *words.split())


def test_options_may_follow_the_background(clips, recording, training_inputs, tmp_path):
    invoke_command("train", "x", clips, "--background", recording, "--out", tmp_path / "out", "--pack", "highlights")
    assert (len(training_inputs.training_set.clips), len(training_inputs.training_set.recordings)) == (3, 1)
    assert read_class(tmp_path / "out").label == "x"


def test_examples_and_background_may_lie_inside_each_other(clips, recording, training_inputs):
    recording.move_into(clips.parent)
    for examples, background in ((clips, clips.parent), (clips.parent, clips.with_name("show.wav"))):
        invoke_command("train", "x", examples, "--replace", "--background", background)
        assert (len(training_inputs.training_set.clips), len(training_inputs.training_set.recordings)) == (3, 1)


def test_label_files_may_be_named_too(recording, training_inputs):
    invoke_command("train", "clapping", *sorted(recording.parent.iterdir()))
    assert list_positive_intervals(training_inputs) == INTERVALS


def test_unsorted_nested_and_repeated_intervals_count_once(recording, training_inputs):
    write_labels(recording, [(9, 11), (1, 5), (2, 3), (9, 11), (6, 7.5), (7, 8), (4, 4)])
    invoke_command("train", "clapping", recording)
    assert list_positive_intervals(training_inputs) == [(1, 5), (6, 8), (9, 11)]
    (loaded,) = training_inputs.training_set.recordings
    frames = np.arange(len(loaded.features))
    np.testing.assert_array_equal(np.concatenate([frames[part] for part, _ in loaded.split_into_folds()]), frames)
    assert (
        [fold for _, fold in loaded.split_into_folds()]
        == [example.fold for example in training_inputs.training_set.examples]
        == [0, 1, 2]
    )


def test_blank_labels_count_only_in_a_file_that_has_no_others(recording, training_inputs):
    labels = write_labels(recording, INTERVALS, "")
    invoke_command("train", "café", recording)
    assert list_positive_intervals(training_inputs) == INTERVALS
    labels.write_text(write_labels(recording, INTERVALS, "CAFE\u0301").read_text() + "1\t2\t\n")
    assert "blank labels (1)" in invoke_command("train", "café", recording, "--replace").stderr
    assert (
        list_positive_intervals(training_inputs),
        training_inputs.training_set.recordings[0].ignored_intervals[0].start,
    ) == (INTERVALS, 1)


def test_silent_interval_is_left_out(recording, show, training_inputs):
    soundfile.write(recording, np.pad(show, (0, 2 * RATE)), RATE)
    write_labels(recording, [*INTERVALS, (14, 15)])
    assert "show.wav at 0:14.0 is silent" in invoke_command("train", "clapping", recording).stderr
    assert list_positive_intervals(training_inputs) == INTERVALS


def test_detect_correct_and_retrain(recording, training_inputs):
    (labels := recording.with_suffix(".txt")).unlink()
    detect = "detect", recording.parent, "--format", "audacity", "--out-dir", recording.parent
    invoke_command(*detect)
    labels.write_text(corrected := labels.read_text() + "1\t2\tapplause\n3\t4\tapplause\n")
    invoke_command("train", "Applause", recording.parent)
    assert list_positive_intervals(training_inputs)[:2] == [(1, 2), (3, 4)]
    assert Registry().find("applause").replaced.source.is_built_in
    invoke_command(*detect)
    assert labels.read_text() == corrected
    with pytest.raises(UsageError, match="add --replace"):
        invoke_command("train", "applause", recording.parent)
    assert "is kept at" in invoke_command("train", "applause", recording.parent, "--replace").stderr
    assert Registry().find("applause").replaced.source.is_built_in


def test_session_is_used_once_beside_the_audio_that_view_extracted(show, training_inputs, tmp_path):
    soundfile.write(tmp_path / "show.wav", np.tile(show, 3), RATE)
    (directory := tmp_path / "show").mkdir()
    invoke_command("view", run_ffmpeg("-i", tmp_path / "show.wav", "-c", "copy", directory / "show.mkv"), "--no-open")
    invoke_command("train", "applause", directory)
    assert (directory / "show.sv.wav").exists()
    assert (
        len(training_inputs.training_set.recordings),
        len(training_inputs.training_set.excerpts),
        training_inputs.training_set.clips,
    ) == (1, 3, [])
    (directory / "show.sv").unlink()
    write_labels(directory / "show.mkv", INTERVALS, "applause")
    invoke_command("train", "applause", directory, "--replace")
    assert (list_positive_intervals(training_inputs), training_inputs.training_set.clips) == (INTERVALS, [])


def test_adapting_enables_a_class_and_leaves_its_saved_cost_ratio_a_setting(clips, training_inputs):
    default_ratio = Registry().find("applause").sound.cost_ratio
    invoke_command("configure", "applause", "--cost-ratio", 77)
    invoke_command("disable", "applause")
    assert "is now enabled" in invoke_command("train", "applause", clips).stderr
    entry = Registry().find("applause")
    assert (entry.enabled, entry.sound.cost_ratio) == (True, 77)
    invoke_command("configure", "applause", "--reset")
    assert Registry().find("applause").sound.cost_ratio == default_ratio


def test_replacing_keeps_the_other_snapshot_files_a_plugins_directory(clips, training_inputs, tmp_path):
    invoke_command("train", "x", clips, "--out", out := tmp_path / "out")
    clips = clips.move_into(out)
    examples = snapshot_files(clips)
    with pytest.raises(UsageError, match="add --replace"):
        invoke_command("train", "y", clips, "--out", out)
    invoke_command("train", "y", clips, "--out", out, "--replace")
    assert (read_class(out).label, snapshot_files(clips)) == ("y", examples)


def test_out_never_replaces_the_working_directory(clips, recording, training_inputs, tmp_path, monkeypatch):
    (directory := tmp_path / "empty").mkdir()
    monkeypatch.chdir(directory)
    invoke_command("train", "x", clips, "--out", ".")
    assert read_class(directory / "x").label == "x"
    monkeypatch.chdir(directory / "x")
    with pytest.raises(UsageError, match="from inside its directory"):
        invoke_command("train", "x", clips, "--out", ".", "--replace")


def test_out_in_the_plugins_directory_shadows_a_class_only_with_replace(clips, training_inputs, home):
    invoke_command("train", "x", clips, "--out", home / "plugins/z")
    with pytest.raises(UsageError, match="add --replace"):
        invoke_command("train", "x", clips, "--out", home / "plugins/a")
    invoke_command("train", "x", clips, "--out", home / "plugins/a", "--replace")
    registry = Registry()
    assert (registry.find("x").source.path, registry.failures) == (home / "plugins/a", [])
    assert (
        "does not load it from there" in invoke_command("train", "y", clips, "--out", home / "plugins/_drafts").stderr
    )


def test_directory_of_the_same_name_is_not_replaced(clips, training_inputs, home):
    write_class(replace(Registry().find("applause").sound, label="other"), home / "plugins/x")
    invoke_command("train", "x", clips)
    assert {"highlights/other", "highlights/x"} <= Registry().classes.keys()


def test_sequence_pack_gains_a_class_and_says_what_it_does_not_use(clips, recording):
    assert "background was not used" in invoke_command("train", "tennis/claps", clips, "--background", recording).stderr
    assert "claps" in {model.label for model in fxplugins.Detector("tennis").models}
    with pytest.raises(UsageError, match="train-pack"):
        invoke_command("train", "tennis/crowd", clips)


def test_out_never_replaces_other_files(clips, tmp_path):
    (tmp_path / "whistle").mkdir()
    (tmp_path / "whistle/notes.txt").write_text("mine")
    with pytest.raises(UsageError, match="already exists and is not a plugin"):
        invoke_command("train", "whistle", clips, "--out", tmp_path, "--replace")


def test_recording_with_an_empty_label_file_is_background(clips, recording, training_inputs):
    recording.move_into(clips).with_suffix(".txt").touch()
    assert "all of show.wav is background" in invoke_command("train", "clapping", clips).stderr


def test_trained_class_is_a_highlight_only_on_request(clips, training_inputs):
    for options, expected in ([], False), (["--highlight"], True), ([], True), (["--no-highlight"], False):
        invoke_command("train", "x", clips, "--replace", *options)
        assert Registry().find("x").sound.highlight is expected


@pytest.mark.parametrize(
    ("words", "message"),
    [("x --front-end nothing", "no front end named"), ("classic/x --front-end mfcc-1", "uses the front end classic-1")],
)
def test_unusable_front_end_is_refused(words, message, clips):
    with pytest.raises(UsageError, match=message):
        invoke_command("train", *words.split(), clips)


def test_retrain_option_retrains_a_class_that_detects_the_new_one(clips, training_inputs, monkeypatch, tmp_path):
    stub, labels = HIGHLIGHTS.trainer, []

    def train_with_confusion(request):
        labels.append(request.label)
        return replace(stub.train(request), confusions=[Confusion("x", 2, 3)] if request.label == "y" else [])

    monkeypatch.setitem(vars(HIGHLIGHTS), "trainer", replace(stub, train=train_with_confusion))
    monkeypatch.chdir(clips)
    invoke_command("train", "x", ".")
    monkeypatch.chdir(tmp_path)
    invoke_command("train", "y", clips, "--retrain")
    assert labels == ["x", "y", "x"]
    moved = clips.move(tmp_path / "moved")
    assert "retrain it on its examples" in invoke_command("train", "y", moved, "--replace", "--retrain").stderr
    assert labels[3:] == ["y"]
