import io

import numpy as np

from fxplugins import load_audio
from helpers.media import open_named_pipe


class WindowsFile(io.FileIO):
    """On Windows a pipe claims to be seekable, and seeking in it does nothing."""

    def seekable(self):
        return True

    def seek(self, offset, whence=0):
        return 0


def test_pipe_that_claims_to_be_seekable_is_read_sequentially(source, monkeypatch):
    expected = load_audio(source, 16000)
    monkeypatch.setattr("fxplugins.media.container.open", lambda path, *_, **__: WindowsFile(path), raising=False)
    with open_named_pipe(source) as pipe:
        np.testing.assert_array_equal(load_audio(pipe, 16000), expected)
