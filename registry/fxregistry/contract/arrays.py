"""Array types. They are evaluated lazily, so naming one does not import numpy."""

from typing import Any

lazy import numpy as np
lazy from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]
type Arrays = dict[str, NDArray[Any]]
