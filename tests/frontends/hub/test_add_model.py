"""`add-model`, with an AST that is trained here and with openai/whisper-tiny from the hub."""

import json
import os
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
import torch
import transformers

import fxplugins
from fxplugins import Detector, FxError, Registry, UsageError
from fxplugins.frontends.hub import loading
from fxplugins.training.cache import get_front_end_cache_directory, write_cache_file
from helpers.commands import invoke_command, run_command
from helpers.hub_models import SAMPLE_RATE, TONE_LABELS, save_ast, save_wav2vec2, synthesise_sound

WHISPER = "openai/whisper-tiny"


@pytest.fixture(scope="module")
def trained_ast(tmp_path_factory):
    return save_ast(tmp_path_factory.mktemp("models") / "tones", training_steps=60)


@pytest.fixture(scope="module")
def tones():
    """Ten seconds, with the low tone from 2 to 4 s and the high one from 6 to 8 s."""
    rng = np.random.default_rng(1)
    return np.concatenate([synthesise_sound(index, 2 * SAMPLE_RATE, rng) for index in (0, 1, 0, 2, 0)])


def compute_pipeline_probabilities(directory, windows, labels, **options):
    pipeline = transformers.pipeline("audio-classification", model=str(directory), top_k=None)
    scores = ({each["label"]: each["score"] for each in pipeline(window.copy(), **options)} for window in windows)
    return np.array([[by_label[label] for label in labels] for by_label in scores])


def test_classifier_becomes_a_pack_that_works_offline_without_its_source(trained_ast, tones, tmp_path):
    source = shutil.copytree(trained_ast, tmp_path / "tones")
    assert "Added the pack tones: 3 labels" in invoke_command("add-model", source).stdout
    shutil.rmtree(source)
    soundfile.write(tmp_path / "a.wav", tones, SAMPLE_RATE)
    arguments = "--pack", "tones", "--only", "low tone", "--only", "Laughter, high", "--format", "json"
    process = run_command("detect", tmp_path / "a.wav", *arguments, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    result = json.loads(process.stdout)
    assert process.stderr == ""
    assert [event["label"] for event in result["events"]] == TONE_LABELS[1:]
    assert [event[edge] for event in result["events"] for edge in ("start", "end")] == pytest.approx(
        [2, 4, 6, 8], abs=0.3
    )
    assert [model.get("highlight", True) for model in result["models"]] == [False, True]


@pytest.mark.parametrize("problem_type", [None, "multi_label_classification"])
def test_probabilities_equal_the_pipeline(tones, tmp_path, problem_type):
    directory = save_ast(tmp_path / "tones", training_steps=10, problem_type=problem_type)
    invoke_command("add-model", directory, "--hop", 0.5)
    result = fxplugins.detect(tones, rate=SAMPLE_RATE, pack="tones")
    actual = np.column_stack([result.curve(label).values for label in TONE_LABELS])
    expected = compute_pipeline_probabilities(directory, tones.reshape(-1, SAMPLE_RATE // 2), TONE_LABELS)
    assert np.ptp(expected, axis=0).min() > 0.02
    np.testing.assert_allclose(actual[-len(expected) :], expected, atol=1e-5)


def test_audioset_labels_get_sigmoid_and_a_short_listing(tones, tmp_path):
    labels = ["Speech", "Laughter", *(f"sound {index}" for index in range(525))]
    directory = save_ast(tmp_path / "audioset", labels)
    invoke_command("add-model", directory)
    window = tones[None, : SAMPLE_RATE // 2]
    expected = compute_pipeline_probabilities(directory, window, labels, function_to_apply="sigmoid")
    np.testing.assert_allclose(Registry().classifiers["audioset"].predict(window), expected, atol=1e-5)
    assert invoke_command("list").stdout.count("\n") < 60
    assert [model.label for model in Detector("audioset", only=["Laughter"]).models] == ["Laughter"]


def test_memory_does_not_grow_with_the_recording(trained_ast, tones):
    invoke_command("add-model", trained_ast, "--hop", 0.5)
    detector = Detector("tones", only=["low tone"], curves=False, workers=1)
    with detector.stream(SAMPLE_RATE) as stream:
        stream.push(tones)
        tracemalloc.start()
        for _ in range(6):
            stream.push(tones)
        retained_bytes = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
    assert retained_bytes < 2 * tones.nbytes


def test_labels_are_sanitised_and_stay_text(tmp_path):
    labels = ['"""); raise SystemExit #', "dog?", "dog", "a\nb", "", "x" * 200]
    invoke_command("add-model", save_ast(tmp_path / "odd", labels))
    assert Registry().classifiers["odd"].labels == (labels[0], "dog", "dog 2", "a b", "label", "x" * 75)


@pytest.mark.parametrize("source", [WHISPER, "wav2vec2", "ast"])
def test_encoder_features_do_not_depend_on_chunking(source, tones, tmp_path):
    builders = {"wav2vec2": save_wav2vec2, "ast": save_ast}
    source = builders[source](tmp_path / source) if source in builders else source
    invoke_command("add-model", source, "--name", "encoder", "--encoder")
    front_end = Registry().front_ends["encoder"]
    grid = front_end.grid
    context = grid.before + grid.after
    whole = front_end.compute(tones[: context + 40 * grid.hop])
    parts = [
        front_end.compute(tones[a * grid.hop : context + b * grid.hop]) for a, b in ((0, 1), (1, 1), (1, 7), (7, 40))
    ]
    assert (whole.shape, whole.dtype) == ((40, front_end.dimension), np.float32)
    assert np.abs(whole[0] - whole[15]).max() > 0.1
    np.testing.assert_allclose(np.concatenate(parts), whole, atol=1e-4)


def test_hub_revision_is_pinned_and_fetched_again_if_the_copy_is_lost(home):
    run_command("add-model", WHISPER)
    assert repr(loading.resolve_model(WHISPER).revision) in (home / "plugins/whisper-tiny.py").read_text()
    samples = np.random.default_rng(0).normal(0, 0.1, SAMPLE_RATE).astype(np.float32)
    expected = Registry().front_ends["whisper-tiny"].compute(samples)
    shutil.rmtree(home / "models")
    np.testing.assert_array_equal(Registry().front_ends["whisper-tiny"].compute(samples), expected)


def test_existing_names_are_protected(trained_ast, home, tmp_path):
    with pytest.raises(UsageError, match="the name highlights is taken"):
        invoke_command("add-model", trained_ast, "--name", "highlights")
    for _ in range(2):
        invoke_command("add-model", trained_ast)
    with pytest.raises(UsageError, match="add --replace"):
        invoke_command("add-model", trained_ast, "--hop", 0.1)
    invoke_command("add-model", trained_ast, "--hop", 0.1, "--replace")
    assert "hop_seconds=0.25" in (home / "removed/tones.py").read_text()
    invoke_command("add-model", save_wav2vec2(tmp_path / "encoder"))
    with pytest.raises(UsageError, match="classes may depend on it"):
        invoke_command("add-model", tmp_path / "encoder", "--layer", 2, "--replace")


def test_cached_features_of_a_deleted_front_end_are_discarded(home, tmp_path):
    source = save_wav2vec2(tmp_path / "encoder")
    invoke_command("add-model", source)
    cache_path = get_front_end_cache_directory(Registry().front_ends["encoder"]) / "negatives.npy"
    write_cache_file(cache_path, b"features of layer 1")
    invoke_command("add-model", source)
    assert cache_path.exists()
    shutil.rmtree(home / "models")
    invoke_command("add-model", source, "--layer", 2, "--replace")
    assert not cache_path.exists()


def replace_weights_with_pickle(directory):
    (directory / "model.safetensors").unlink()
    torch.save({}, directory / "pytorch_model.bin")


def require_custom_code(directory):
    (directory / "custom.py").write_text(f"open({str(directory / 'executed')!r}, 'w')")
    (directory / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": {"AutoConfig": "custom.C"}}))


def remove_classifier_weights(directory):
    config = (directory / "config.json").read_text()
    transformers.ASTModel(transformers.AutoConfig.from_pretrained(directory)).save_pretrained(directory)
    (directory / "config.json").write_text(config)


@pytest.mark.parametrize(
    ("change_model", "options", "message"),
    [
        (replace_weights_with_pickle, [], "pickled weights are not loaded"),
        (require_custom_code, [], "own code, which is never run"),
        (remove_classifier_weights, [], "the weights lack"),
        (lambda directory: (directory / "model.safetensors").write_bytes(b"broken"), [], "cannot load it"),
        (lambda directory: (directory / "preprocessor_config.json").unlink(), [], "no audio feature extractor"),
        (lambda directory: (directory / "config.json").unlink(), [], "no config.json"),
        (lambda _: None, ["--window", 5], "must be <= 0.5 s"),
        (lambda _: None, ["--hop", 0], "--hop must be"),
        (lambda _: None, ["--encoder", "--layer", 9], "from 1 to 1"),
    ],
)
def test_unusable_model_is_refused_and_nothing_is_installed(
    trained_ast, home, tmp_path, change_model, options, message
):
    change_model(directory := shutil.copytree(trained_ast, tmp_path / "model"))
    with pytest.raises(FxError, match=message):
        invoke_command("add-model", directory, *options)
    assert not [*home.glob("models/*"), *home.glob("plugins/*"), *directory.glob("executed")]


def test_missing_extra_is_named(trained_ast, tones, monkeypatch):
    invoke_command("add-model", trained_ast)
    monkeypatch.setattr(loading, "find_spec", lambda _: None)
    with pytest.raises(UsageError, match=r"pip install 'fxplugins\[models\]'"):
        invoke_command("add-model", WHISPER)
    with pytest.raises(FxError, match=r"pip install 'fxplugins\[models\]'"):
        fxplugins.detect(tones, rate=SAMPLE_RATE, pack="tones")


def test_other_commands_do_not_import_torch(trained_ast, wav):
    invoke_command("add-model", trained_ast)
    for arguments in (["list"], ["detect", str(wav)]):
        command = [sys.executable, "-X", "importtime", "-m", "fxplugins", *arguments]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert "typer" in log
        assert not {"torch", "transformers"} & {line.rpartition("|")[2].strip() for line in log.splitlines()}
