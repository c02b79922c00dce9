import pytest

from fxplugins import Registry, read_labels
from helpers.labels import to_tuples, write_files


@pytest.fixture(scope="module")
def registry():
    return Registry()


@pytest.fixture
def read_content(tmp_path, registry):
    """A function that saves text or bytes as a label file, and returns its (start, end, label) tuples."""

    def read_content(content, name="labels.csv"):
        return to_tuples(read_labels(write_files(tmp_path, {name: content}) / name, registry))

    return read_content
