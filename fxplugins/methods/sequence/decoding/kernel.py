"""Loading and calling the compiled search loop.

Importing numba and loading its own cache takes about 0.6 s. An object file needs only llvmlite, so numba is imported
once, to fill the cache.
"""

import ctypes
import hashlib
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from fxplugins.methods.sequence.decoding.code_cache import load_or_build
from fxplugins.methods.sequence.decoding.tokens import Buffers, Graph
from fxregistry.contract.arrays import Floats
lazy from fxplugins.methods.sequence.decoding.compiler import compile_kernel

_SYMBOL = "fxplugins_advance_tokens"
_SOURCE_FILES = ("tokens.py", "compiler.py", "kernel.py")
_PROTOTYPE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_double)
_LOAD_LOCK = threading.Lock()


@cache
def _load_kernel() -> tuple[Callable[[int, int, float], None], llvm.ExecutionEngine]:
    """Return the entry point, and the engine that owns its memory."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, cpu_name = llvm.get_process_triple(), llvm.get_host_cpu_name()
    cpu_features = llvm.get_host_cpu_features().flatten()
    machine = llvm.Target.from_triple(triple).create_target_machine(cpu_name, cpu_features, opt=3, jit=True)
    digest = hashlib.sha256(f"{llvmlite.__version__} {triple} {cpu_name} {cpu_features}".encode())
    for name in _SOURCE_FILES:
        digest.update(Path(__file__).with_name(name).read_bytes())
    code = load_or_build(f"tokens-{digest.hexdigest()[:16]}.bin", lambda: compile_kernel(_SYMBOL, machine))
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return _PROTOTYPE(engine.get_function_address(_SYMBOL)), engine


def run_kernel(
    graph: Graph,
    buffers: Buffers,
    emissions: Floats,
    token_count: int,
    beam: float,
    first_backpointer: int,
    first_frame: int,
) -> tuple[int, int]:
    """Run `tokens.advance_tokens` as machine code, without the GIL.

    The arrays must be C-contiguous, with the types in `compiler.py`. The entry point takes their addresses, and a
    vector of their sizes and the integer arguments, whose first two elements it overwrites with the results.
    """
    with _LOAD_LOCK:
        entry_point, _ = _load_kernel()
    addresses = np.array([array.ctypes.data for array in (*graph, *buffers, emissions)], np.uintp)
    sizes = *emissions.shape, *graph.log_end.shape, len(buffers.tokens)
    integers = np.array([*sizes, token_count, first_backpointer, first_frame], np.int64)
    entry_point(addresses.ctypes.data, integers.ctypes.data, beam)
    return int(integers[0]), int(integers[1])
