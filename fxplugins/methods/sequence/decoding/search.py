"""One Viterbi search over events and frame labels together (eq. 9)."""

import numpy as np

from fxplugins.methods.sequence.decoding.segments import Segments
from fxplugins.methods.sequence.decoding.tokens import (
    BACKPOINTER,
    BACKPOINTER_WIDTH,
    DURATION,
    EVENT,
    EVENT_CLASS,
    HASH_TABLE_SIZE,
    MAX_CANDIDATES,
    PREDECESSOR,
    PREVIOUS_LABEL,
    START_FRAME,
    STATE,
    TOKEN_WIDTH,
    Buffers,
    Graph,
)
from fxregistry.contract.arrays import Floats, Ints
lazy from fxplugins.methods.sequence.decoding.kernel import run_kernel

MAX_TOKENS = 64
_NO_PREDECESSOR = -1


class ViterbiSearch:
    """Takes emissions block by block. Before the first frame, any event may be in progress in any of its states."""

    def __init__(self, graph: Graph, beam: float, max_tokens: int = MAX_TOKENS) -> None:
        self._graph = Graph(
            *(np.ascontiguousarray(table, "i4" if table.dtype.kind == "i" else "f4") for table in graph)
        )
        self._beam = float(beam)
        self._frame_count = 0
        self._token_count = state_count = len(graph.state_to_class)
        self._tokens = np.zeros((max(max_tokens, state_count), TOKEN_WIDTH), np.int32)
        self._token_scores = np.zeros(len(self._tokens))
        initial = self._tokens[:state_count]
        initial[:, EVENT] = initial[:, PREVIOUS_LABEL] = initial[:, BACKPOINTER] = graph.state_to_class
        initial[:, DURATION] = graph.max_duration_index[graph.state_to_class]
        initial[:, STATE] = np.arange(state_count)
        self._backpointer_count = class_count = len(graph.bigram)
        initial_backpointers = np.array([(event, 0, _NO_PREDECESSOR) for event in range(class_count)], np.int32)
        self._backpointers: list[Ints] = [initial_backpointers]

    @property
    def best_score(self) -> float:
        return float(self._token_scores[0])

    def push(self, emissions: Floats) -> None:
        """Advance the search by (frames, states) log densities."""
        buffers = self._allocate_buffers(len(emissions))
        self._token_count, new_count = run_kernel(
            self._graph,
            buffers,
            np.ascontiguousarray(emissions, np.float32),
            self._token_count,
            self._beam,
            self._backpointer_count,
            self._frame_count,
        )
        self._backpointers.append(buffers.backpointers[:new_count].copy())
        self._backpointer_count += new_count
        self._frame_count += len(emissions)

    def trace_back(self) -> Segments:
        """Return the events of the best path."""
        backpointers = np.concatenate(self._backpointers)
        path = [int(self._tokens[0, BACKPOINTER])]
        while (predecessor := int(backpointers[path[-1], PREDECESSOR])) != _NO_PREDECESSOR:
            path.append(predecessor)
        events = backpointers[path[::-1]]
        return Segments.from_boundaries(events[:, EVENT_CLASS], np.append(events[:, START_FRAME], self._frame_count))

    def _allocate_buffers(self, frame_count: int) -> Buffers:
        max_backpointers = frame_count * len(self._tokens)
        return Buffers(
            tokens=self._tokens,
            token_scores=self._token_scores,
            candidates=np.empty((MAX_CANDIDATES, TOKEN_WIDTH), np.int32),
            candidate_scores=np.empty(MAX_CANDIDATES),
            candidate_slots=np.empty(MAX_CANDIDATES, np.int32),
            hash_table=np.zeros(HASH_TABLE_SIZE, np.int32),
            state_order=np.empty(len(self._graph.state_to_class), np.int32),
            backpointers=np.empty((max_backpointers, BACKPOINTER_WIDTH), np.int32),
            new_backpointer_indices=np.empty(max_backpointers, np.int32),
        )
