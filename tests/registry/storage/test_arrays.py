"""The array reader, against numpy's."""

import zipfile

import numpy as np
import pytest

from fxplugins import LazyArrays, PluginError
from fxregistry.storage.arrays import read_arrays

ARRAYS = {
    "scalar": np.array(1.5),
    "empty": np.empty((0, 3), np.float32),
    "fortran": np.arange(24, dtype=">i2").reshape(2, 3, 4).T,
    "mask": np.array([True, False]),
    "large": np.random.default_rng(0).normal(size=(300, 301)),
}


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_arrays_equal_those_that_were_saved(tmp_path, save):
    arrays = LazyArrays(tmp_path / "a.npz")
    save(arrays.path, **ARRAYS)
    assert arrays.keys() == ARRAYS.keys()
    for name, expected in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], expected, strict=True)


def test_truncated_array_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", ARRAYS["large"])
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("a.npy", (tmp_path / "a.npy").read_bytes()[:-8])
    with pytest.raises(PluginError, match="is truncated"):
        read_arrays(tmp_path / "a.npz")
