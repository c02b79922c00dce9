"""New classes on a hub encoder, and the memory of hub models by input length."""

from pathlib import Path

import transformers

from benchmarks.harness import FXPLUGINS, print_table, time_command
from benchmarks.media import get_long_input
from benchmarks.new_sounds import report_new_sounds

ENCODER = "openai/whisper-tiny"
_AUDIOSET_LABEL_COUNT = 527
_LENGTHS = {"10 min": 600, "1 h": 3600}


def _save_classifier(directory: Path) -> Path:
    """Save a small untrained AST with as many labels as AudioSet has."""
    config = transformers.ASTConfig(
        num_labels=_AUDIOSET_LABEL_COUNT, max_length=200, hidden_size=64, num_hidden_layers=1, num_attention_heads=2
    )
    transformers.ASTForAudioClassification(config).save_pretrained(directory)
    transformers.ASTFeatureExtractor(max_length=config.max_length).save_pretrained(directory)
    return directory


def run(data: Path, work: Path) -> None:
    time_command([FXPLUGINS, "add-model", ENCODER, "--name", "encoder"])
    labels = report_new_sounds(data, "--front-end", "encoder")
    time_command([FXPLUGINS, "add-model", _save_classifier(work / "ast"), "--name", "classifier"])
    models = {"Classes on Whisper-tiny": ["--only", ",".join(labels)], "A small AST": ["--pack", "classifier"]}
    paths = [get_long_input(data, work, "wav", seconds) for seconds in _LENGTHS.values()]
    rows = []
    for name, options in models.items():
        timings = [time_command([FXPLUGINS, "detect", path, *options]) for path in paths]
        rows.append([name, *(f"{each.seconds:.0f} s, {each.megabytes:.0f} MB" for each in timings)])
    print_table(["`detect`", *_LENGTHS], rows)
