"""Checks of a model's files and labels that need no network to be loaded."""

import json

import pytest

from fxplugins import UsageError
from fxplugins.frontends.hub.inspection import _sanitise_labels
from fxplugins.frontends.hub.loading import resolve_model
from helpers.labels import write_files

SHARD_NAME = "model-00001-of-00001.safetensors"


def write_sharded_model(directory, index):
    files = {"config.json": "{}", "model.safetensors.index.json": json.dumps(index), SHARD_NAME: "", "other.bin": ""}
    return str(write_files(directory, files))


def test_safetensors_shards_are_listed(tmp_path):
    snapshot = resolve_model(write_sharded_model(tmp_path, {"weight_map": {"a": SHARD_NAME}}))
    assert [path.name for path in snapshot.list_files()] == ["config.json", SHARD_NAME, "model.safetensors.index.json"]


@pytest.mark.parametrize(
    ("index", "message"),
    [({"weight_map": {"a": SHARD_NAME, "b": "other.bin"}}, "the shard other.bin"), ([], "with a weight_map")],
)
def test_index_must_name_only_safetensors_shards(tmp_path, index, message):
    with pytest.raises(UsageError, match=message):
        resolve_model(write_sharded_model(tmp_path, index))


def test_renamed_duplicate_does_not_replace_another_label():
    assert _sanitise_labels(["dog 2", "dog", "dog"]) == ["dog 2", "dog", "dog 3"]


def test_single_weights_file_needs_no_index(tmp_path):
    write_files(tmp_path, {"config.json": "{}", "model.safetensors": ""})
    assert resolve_model(str(tmp_path)).directory == tmp_path
