import subprocess
import sys
import tempfile
from unittest.mock import Mock

import numpy as np
import pytest

import fxplugins
from fxplugins.methods.sequence.decoding import code_cache


@pytest.fixture
def build(tmp_path, monkeypatch):
    """A build function, with every cache directory under `tmp_path`."""
    monkeypatch.setattr(code_cache, "_get_package_directory", lambda: tmp_path / "package/cache")
    monkeypatch.setattr(code_cache, "_get_user_directory", lambda: tmp_path / "user/cache")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return Mock(return_value=b"code")


def load_twice(build):
    assert [code_cache.load_or_build("x.bin", build) for _ in range(2)] == [b"code"] * 2
    return build.call_count


@pytest.mark.parametrize("unwritable", [[], ["package"], ["package", "user"]])
def test_code_is_built_once_in_the_first_writable_directory(build, tmp_path, unwritable):
    # A file in place of a directory also stops root, which permissions do not.
    for name in unwritable:
        (tmp_path / name).touch()
    assert load_twice(build) == 1
    assert len(list(tmp_path.rglob("x.bin"))) == 1


def test_a_truncated_file_is_rebuilt(build, tmp_path):
    load_twice(build)
    path = tmp_path / "package/cache/x.bin"
    path.write_bytes(path.read_bytes()[:-1])
    assert load_twice(build) == 2


def test_a_temporary_directory_that_others_can_write_to_is_not_used(build, tmp_path):
    for name in ("package", "user"):
        (tmp_path / name).touch()
    load_twice(build)
    next(tmp_path.glob("fxplugins-code-*")).chmod(0o777)
    assert load_twice(build) == 3


def test_detection_does_not_import_numba_once_the_code_is_cached():
    fxplugins.detect(np.ones(1600), rate=16000, pack="tennis")
    code = (
        "import sys, fxplugins\n"
        "print(len(fxplugins.detect([0.0] * 1600, rate=16000, pack='tennis').events), 'numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1 False\n"
