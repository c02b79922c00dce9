"""The type of progress callbacks."""

from collections.abc import Callable

# Receives the amount done, and the total if it is known.
type Progress = Callable[[float, float | None], None]
