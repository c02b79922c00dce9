"""Compilation of `tokens.advance_tokens` to an object file with a C entry point. Only this module imports numba."""

import inspect
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.extending import register_jitable
from numba.np.numpy_support import carray

from fxplugins.methods.sequence.decoding import tokens
from fxplugins.methods.sequence.decoding.tokens import (
    BACKPOINTER_WIDTH,
    HASH_TABLE_SIZE,
    MAX_CANDIDATES,
    TOKEN_WIDTH,
    Buffers,
    Graph,
    advance_tokens,
)

_SIGNATURE = "void(CPointer(voidptr), CPointer(int64), float64)"


def _call_advance_tokens(addresses: Any, integers: Any, beam: float) -> None:
    """Call `advance_tokens` on the arrays at `addresses`. `kernel.run_kernel` documents the layout."""
    frames, states, classes, durations, max_tokens = integers[0], integers[1], integers[2], integers[3], integers[4]
    graph = Graph(
        carray(addresses[0], states, np.int32),
        carray(addresses[1], (states, states), np.float32),
        carray(addresses[2], (classes, classes, classes), np.float32),
        carray(addresses[3], (classes, classes, classes, classes), np.float32),
        carray(addresses[4], (classes, classes), np.float32),
        carray(addresses[5], (classes, durations), np.float32),
        carray(addresses[6], (classes, durations), np.float32),
        carray(addresses[7], classes, np.int32),
    )
    buffers = Buffers(
        carray(addresses[8], (max_tokens, TOKEN_WIDTH), np.int32),
        carray(addresses[9], max_tokens, np.float64),
        carray(addresses[10], (MAX_CANDIDATES, TOKEN_WIDTH), np.int32),
        carray(addresses[11], MAX_CANDIDATES, np.float64),
        carray(addresses[12], MAX_CANDIDATES, np.int32),
        carray(addresses[13], HASH_TABLE_SIZE, np.int32),
        carray(addresses[14], states, np.int32),
        carray(addresses[15], (frames * max_tokens, BACKPOINTER_WIDTH), np.int32),
        carray(addresses[16], frames * max_tokens, np.int32),
    )
    emissions = carray(addresses[17], (frames, states), np.float32)
    integers[0], integers[1] = advance_tokens(graph, buffers, emissions, integers[5], beam, integers[6], integers[7])


def compile_kernel(symbol: str, machine: llvm.TargetMachine) -> bytes:
    """Return an object file for `machine` that exports `_call_advance_tokens` as `symbol`."""
    for _, function in inspect.getmembers(tokens, inspect.isfunction):
        if function.__module__ == tokens.__name__:
            register_jitable(forceinline=True, error_model="numpy", _nrt=False)(function)
    entry_point = numba.cfunc(_SIGNATURE, error_model="numpy")(_call_advance_tokens)
    module = llvm.parse_assembly(entry_point.inspect_llvm())
    # With every other symbol internal, the optimiser removes the unreachable calls to numba's runtime.
    for value in (*module.functions, *module.global_variables):
        if value.name == entry_point.native_name:
            value.name = symbol
        elif not value.is_declaration:
            value.linkage = "internal"
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    builder.getModulePassManager().run(module, builder)
    external_names = [value.name for value in module.functions if value.is_declaration]
    if runtime_names := [name for name in external_names if not name.startswith("llvm.")]:
        raise RuntimeError(f"the compiled search calls {', '.join(runtime_names)}, which only numba can link")
    return bytes(machine.emit_object(module))
