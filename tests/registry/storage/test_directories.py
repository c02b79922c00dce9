"""Manifests and arrays: as people edit them, damaged, and over the limits."""

import io
import os
import pickle
import re
import tracemalloc
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fxplugins
from fxplugins import PluginError, Registry, read_class
from fxregistry.contract.sound_classes import compute_digest
from helpers.plugins import copy_applause_class, install_class

FORMAT_1_FIELDS = {"verifier": None, "display_name": "", "settings": {"lag": 1}}


@pytest.fixture
def directory(home):
    return install_class(home, cost_ratio=1.5, **FORMAT_1_FIELDS)


def edit_manifest(directory, pattern, replacement):
    manifest = directory / "plugin.toml"
    text, count = re.subn(pattern, replacement, manifest.read_text("utf-8"))
    assert count
    manifest.write_bytes(text.encode())


def change_arrays(directory, **changes):
    with np.load(directory / "arrays.npz") as old:
        arrays = {name: changes.get(name, lambda same: same)(values) for name, values in old.items()}
    np.savez(directory / "arrays.npz", **{name: values for name, values in arrays.items() if values is not None})


def get_only_failure():
    registry = Registry()
    (failure,) = registry.failures
    assert failure.source.endswith("mine")
    assert "highlights/applause" in registry.classes
    assert "highlights/clap" not in registry.classes
    return failure.cause


def test_class_round_trips(tmp_path):
    sound_class = copy_applause_class(
        'a\t"ø"', limits=fxplugins.Limits(0.5, 9.0), instant=True, settings={"n": [1]}, arrays={"extra": np.eye(2).T}
    )
    fxplugins.write_class(sound_class, tmp_path / "a")
    assert (
        compute_digest(read_class(tmp_path / "a"))
        == compute_digest(sound_class)
        != compute_digest(copy_applause_class("b"))
    )


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        ("^", "\ufeff# My clap\n\n"),
        ("\n", "\r\n"),
        ("cost_ratio", "Cost-Ratio"),
        ("colour", "color"),
        (r"\[within\]", "[WITHIN]"),
        ("mean =", "Mean ="),
        (r'family = "g', 'family = "G'),
        ("cost_ratio = 1.5", 'cost_ratio = "1,5"'),
        ("cost_ratio = 1.5", 'cost_ratio = "1.5"'),
        ("format = 1", 'format = "1"'),
        ('"clap"', '" clap "'),
    ],
)
def test_edited_manifest_reads_as_the_original_one(directory, pattern, replacement):
    original = compute_digest(read_class(directory))
    edit_manifest(directory, pattern, replacement)
    assert compute_digest(read_class(directory)) == original


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        ("format = 1", "format = 3\nnovelty = 1", "format 3 .* upgrade fxplugins"),
        ("format = 1", "", "needs the line: format = 1"),
        ('front_end = ".*"', 'front_end = "future"', "front end 'future', which is not installed; .*train"),
        ('front_end = ".*"', 'front_end = "classic-1"', "its projection has shape .* classic-1 and its HMM need"),
        ('pack = ".*"', 'pack = "missing"', "no pack named 'missing'"),
        ('label = ".*"', "", "missing required field `label`"),
        ('"clap"', '"applause"', r"is already registered \(built-in\)"),
        ('"clap"', '"clap?"', r"must not end in \?"),
        ("cost_ratio", "cost", "cost is not a known key"),
        ("cost_ratio = 1.5", "cost_ratio = 1,5", r"not valid TOML.*line \d"),
        ("cost_ratio = 1.5", 'cost_ratio = "1,500"', "cost_ratio = '1,500'"),
        ("lag = 1", "lag = 7", "settings.lag must be a whole number of frames from 0 to 6"),
        ("cost_ratio = 1.5", "cost_ratio = nan", "finite number above 0"),
        ("cost_ratio = 1.5", "cost_ratio = 1\nCOST_RATIO = 2", "given twice"),
        (r"\Z", "\nreplaces = true", r"replaces is under \[\w+\]; move it above"),
        ("deviation = .*", "deviation = 0", "deviation above 0"),
        pytest.param(r"\Z", "#" * 300_000, "limit of 256 kB", id="long"),
        pytest.param("^", "a = " + "[" * 100_000, "not valid TOML", id="deep"),
        pytest.param("^", "a." * 100_000 + "a = 1\n", "not valid TOML", id="dotted"),
    ],
)
def test_bad_manifest_is_named_with_its_cause(directory, pattern, replacement, message):
    edit_manifest(directory, pattern, replacement)
    assert re.search(message, get_only_failure())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"hmm_means": lambda _: None}, "lacks hmm_means"),
        ({"hmm_means": lambda values: values[0]}, "hmm_means has shape"),
        ({"hmm_means": lambda values: values * np.nan}, "hmm_means contains NaN"),
        ({"hmm_means": lambda values: values + 1e200}, "would overflow"),
        ({"hmm_means": lambda _: np.ones((65, 1, 1))}, "the limit is"),
        ({"background_variances": lambda values: 0 * values}, "background_variances must be at least"),
        ({"hmm_transitions": lambda values: 2 * values}, "sum to 1"),
        ({"projection_weight": lambda values: values[1:]}, "its projection has shape"),
    ],
)
def test_bad_arrays_are_named(directory, changes, message):
    change_arrays(directory, **changes)
    assert message in get_only_failure()


def test_pickle_is_never_run(directory, tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    change_arrays(directory, hmm_means=lambda _: np.array([Payload()]))
    assert "only numbers are allowed" in get_only_failure()
    (directory / "arrays.npz").write_bytes(pickle.dumps(Payload()))
    assert "not a zip file" in get_only_failure()
    assert not (tmp_path / "ran").exists()


def create_npy(shape, size=0):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
    return file.getvalue() + bytes(size)


@pytest.mark.parametrize(
    ("members", "compression", "message"),
    [
        (lambda: [create_npy((10**6, 10**6))], zipfile.ZIP_STORED, "16,000,000 values"),
        (lambda: [create_npy((9_000_000,), 9_000_000)] * 2, zipfile.ZIP_DEFLATED, "16,000,000 values"),
        (lambda: [create_npy((1,), 50_000_000)], zipfile.ZIP_DEFLATED, "lacks hmm_start"),
        (lambda: [create_npy((1,), 1)], zipfile.ZIP_BZIP2, "not saved by numpy"),
        (lambda: [create_npy((1,), 1)] * 257, zipfile.ZIP_STORED, "256 arrays"),
        (lambda: [b""] * 25_000, zipfile.ZIP_STORED, "256 arrays"),
    ],
)
def test_arrays_over_the_limits_are_refused_in_little_memory(directory, members, compression, message):
    with zipfile.ZipFile(directory / "arrays.npz", "w", compression) as archive:
        for index, content in enumerate(members()):
            archive.writestr(f"{index}.npy", content)
    tracemalloc.start()
    try:
        with pytest.raises(PluginError, match=message):
            read_class(directory)
        assert tracemalloc.get_traced_memory()[1] < 12 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["plugin.toml", "arrays.npz"])
def test_fifo_is_refused_without_blocking(directory, name):
    (directory / name).unlink()
    os.mkfifo(directory / name)
    assert "not a regular file" in get_only_failure()


@pytest.mark.parametrize("name", ["plugin.toml", "arrays.npz"])
def test_damaged_file_loads_or_gives_a_plugin_error(directory, name):
    change_arrays(directory)
    original, refused = (directory / name).read_bytes(), []
    tokens = st.sampled_from([b'"', b"\n", b"[", b".", b"-", b"e999", b"nan", b"9" * 400, b"{}", b"true", b""])

    @settings(derandomize=True, deadline=None, database=None, max_examples=150)
    @given(
        st.lists(
            st.tuples(st.integers(0, len(original)), st.integers(0, 8), tokens | st.binary(max_size=8)), max_size=3
        )
    )
    def check_edited_file(edits):
        content = bytearray(original)
        for start, length, replacement in edits:
            content[start : start + length] = replacement
        (directory / name).write_bytes(content)
        try:
            assert np.isfinite(read_class(directory).threshold)
        except PluginError:
            refused.append(edits)

    check_edited_file()
    assert refused


def test_verifier_and_highlight_flag_are_stored_as_format_2(tmp_path):
    plain = copy_applause_class("clap", **FORMAT_1_FIELDS)
    verifier = fxplugins.Verifier(plain.front_end, plain.projection, lower=-2, upper=3, weight=0.5)
    digests = set()
    for version, changes in ((1, {}), (2, {"highlight": False}), (2, {"verifier": verifier})):
        fxplugins.write_class(replace(plain, **changes), tmp_path / "class")
        assert (tmp_path / "class/plugin.toml").read_text().startswith(f"format = {version}\n")
        assert compute_digest(read_class(tmp_path / "class")) == compute_digest(replace(plain, **changes))
        digests.add(compute_digest(read_class(tmp_path / "class")))
    assert len(digests) == 3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"front_end": "future"}, "front end 'future', which is not installed"),
        ({"front_end": "classic-1"}, "its verifier's front end has (rate, hop) = (8000"),
        ({"projection": fxplugins.Projection(np.ones((3, 1)), np.ones(1))}, "shape (3, 1); expected (832, 1)"),
    ],
)
def test_unusable_verifier_is_named(home, changes, message):
    plain = copy_applause_class("clap")
    install_class(home, verifier=replace(fxplugins.Verifier(plain.front_end, plain.projection, -2, 2, 1), **changes))
    assert message in get_only_failure()


def test_verifier_is_refused_by_a_method_that_would_ignore_it():
    registry = Registry()
    verifier = fxplugins.Verifier("classic-1", fxplugins.Projection(np.ones((32, 1)), np.ones(1)), -2, 2, 1)
    with pytest.raises(PluginError, match="classic runs no verifiers"):
        registry.check(replace(registry.find("classic/cheer").sound, verifier=verifier))


def test_writing_never_replaces_a_directory_of_other_files(tmp_path):
    (tmp_path / "recording.wav").touch()
    with pytest.raises(fxplugins.UsageError, match=r"contains no plugin\.toml"):
        fxplugins.write_class(copy_applause_class("clap"), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["recording.wav"]
