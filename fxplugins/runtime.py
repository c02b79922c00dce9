"""Every process-wide setting: BLAS threads, the garbage collector and the allocator."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

lazy import numpy as np
lazy from threadpoolctl import threadpool_limits

_GC_ALLOCATION_THRESHOLD = 200_000
_MMAP_THRESHOLD_BYTES = 24 << 20


@contextmanager
def configure_process() -> Iterator[None]:
    """Tune a process that only runs fxplugins. Enter this before numpy is imported, and leave it to exit."""
    # Analysis uses its own threads, and those of BLAS take time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports allocate many objects and little garbage. Scanning them, now and at exit, takes a fifth of a short run.
    gc.set_threshold(_GC_ALLOCATION_THRESHOLD)
    try:
        yield
    finally:
        # Triton, which torch imports, reports frozen objects as leaks at exit.
        if "torch" not in sys.modules:
            gc.freeze()


def limit_blas_threads() -> AbstractContextManager[object]:
    """Limit BLAS to one thread, from this call until the returned context exits."""
    return nullcontext() if os.environ.get("OPENBLAS_NUM_THREADS") == "1" else threadpool_limits(1, "blas")


def raise_mmap_threshold() -> None:
    """Make glibc reuse freed blocks, rather than map and fault in new pages for each array.

    Its threshold for mmap rises to the size of the largest block that has been freed.
    """
    np.empty(_MMAP_THRESHOLD_BYTES, np.uint8)
