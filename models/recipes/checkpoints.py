"""Intermediate results on disk, from which an interrupted recipe resumes."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def create_once(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` on success, so that whatever exists at `path` is complete."""
    temporary = path.with_stem(f"{path.stem}-partial")
    shutil.rmtree(temporary, ignore_errors=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    yield temporary
    temporary.replace(path)
