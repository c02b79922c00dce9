"""The inner loop of the Viterbi search: token passing with a beam.

These functions are the subset of Python that numba compiles. They allocate nothing and raise nothing, so that the
machine code runs without numba's runtime.
"""

import math
from typing import NamedTuple

from fxregistry.contract.arrays import Floats, Ints

# Columns of a token: its event's class and duration in frames, the frame label before the current one, its acoustic
# state, and the index of its event's backpointer.
EVENT, DURATION, PREVIOUS_LABEL, STATE, BACKPOINTER = range(5)
TOKEN_WIDTH = 5
# Columns of a backpointer: an event's class, its start frame, and the index of the previous event's backpointer.
EVENT_CLASS, START_FRAME, PREDECESSOR = range(3)
BACKPOINTER_WIDTH = 3
HASH_TABLE_SIZE = 1 << 13
MAX_CANDIDATES = HASH_TABLE_SIZE // 2
_MAX_NARROWING_STEPS = 40
_MAX_FINITE_BEAM = 1e3


class Graph(NamedTuple):
    """Every term of a path's score except the emissions, as log probabilities.

    `state_to_class[s]` is the frame label of acoustic state s, and `log_transitions[s, t]` scores a state change.
    `trigram[a, b, c]` scores label c after a and b, and `mapping[a, b, c, e]` scores event e during c.
    Event e continues after n + 1 frames with `log_continue[e, n]`, or is followed by event f with
    `log_end[e, n] + bigram[e, f]`. The index n saturates at `max_duration_index[e]`, which is at least 1.
    """

    state_to_class: Ints
    log_transitions: Floats
    trigram: Floats
    mapping: Floats
    bigram: Floats
    log_continue: Floats
    log_end: Floats
    max_duration_index: Ints


class Buffers(NamedTuple):
    """The search's working memory. Token 0 is the best. `hash_table` holds candidate indices plus 1, or 0."""

    tokens: Ints
    token_scores: Floats
    candidates: Ints
    candidate_scores: Floats
    candidate_slots: Ints
    hash_table: Ints
    state_order: Ints
    backpointers: Ints
    new_backpointer_indices: Ints


def advance_tokens(
    graph: Graph,
    buffers: Buffers,
    emissions: Floats,
    token_count: int,
    beam: float,
    first_backpointer: int,
    first_frame: int,
) -> tuple[int, int]:
    """Advance the tokens through (frames, states) `emissions`, and return the token and backpointer counts.

    Each event that a surviving token has started becomes a row of `buffers.backpointers`. Those rows have the
    indices from `first_backpointer`.
    """
    for state in range(len(buffers.state_order)):
        buffers.state_order[state] = state
    backpointer_count, width = 0, beam
    for frame in range(len(emissions)):
        _sort_states(buffers.state_order, emissions[frame])
        candidate_count, best = _expand_tokens(graph, buffers, emissions[frame], token_count, width)
        min_score, width = _narrow_beam(buffers, candidate_count, buffers.candidate_scores[best], width)
        width = min(width * 1.1 + 0.1, beam)
        token_count = _select_survivors(buffers, candidate_count, best, min_score)
        backpointer_count = _add_backpointers(
            buffers, token_count, first_frame + frame, first_backpointer, backpointer_count
        )
    return token_count, _compact_backpointers(buffers, token_count, first_backpointer, backpointer_count)


def _sort_states(order: Ints, emissions: Floats) -> None:
    """Sort state indices by descending emission. Insertion sort suits an order that changes little between frames."""
    for rank in range(1, len(order)):
        while rank and emissions[order[rank]] > emissions[order[rank - 1]]:
            order[rank], order[rank - 1] = order[rank - 1], order[rank]
            rank -= 1


def _expand_tokens(
    graph: Graph, buffers: Buffers, emissions: Floats, token_count: int, width: float
) -> tuple[int, int]:
    """Extend every token by one frame. Return the candidate count and the best candidate's index."""
    tokens, candidates, candidate_scores = buffers.tokens, buffers.candidates, buffers.candidate_scores
    candidate_count, best, best_score, min_score = 0, 0, -math.inf, -math.inf
    for token in range(token_count):
        event, duration = tokens[token, EVENT], tokens[token, DURATION]
        previous_label, state = tokens[token, PREVIOUS_LABEL], tokens[token, STATE]
        label, token_score = graph.state_to_class[state], buffers.token_scores[token]
        for next_state in buffers.state_order:
            # Every remaining term is a log probability, so it can only lower the score.
            frame_score = token_score + emissions[next_state]
            if frame_score <= min_score:
                break
            next_label = graph.state_to_class[next_state]
            frame_score += graph.log_transitions[state, next_state] + graph.trigram[previous_label, label, next_label]
            if frame_score <= min_score:
                continue
            may_end = frame_score + graph.log_end[event, duration] > min_score
            for next_event in range(0 if may_end else event, len(graph.bigram) if may_end else event + 1):
                score = frame_score + graph.mapping[previous_label, label, next_label, next_event]
                if next_event == event:
                    score += graph.log_continue[event, duration]
                    next_duration = min(duration + 1, graph.max_duration_index[event])
                else:
                    score += graph.log_end[event, duration] + graph.bigram[event, next_event]
                    next_duration = 0
                if score <= min_score:
                    continue
                slot = _find_slot(buffers, next_event, next_duration, label, next_state)
                index = buffers.hash_table[slot] - 1
                if index < 0 and candidate_count < MAX_CANDIDATES:
                    index, candidate_count = candidate_count, candidate_count + 1
                    buffers.hash_table[slot], buffers.candidate_slots[index] = candidate_count, slot
                elif index < 0 or candidate_scores[index] >= score:
                    continue
                candidates[index, EVENT], candidates[index, DURATION] = next_event, next_duration
                candidates[index, PREVIOUS_LABEL], candidates[index, STATE] = label, next_state
                candidates[index, BACKPOINTER], candidate_scores[index] = tokens[token, BACKPOINTER], score
                if score > best_score:
                    best, best_score, min_score = index, score, score - width
    return candidate_count, best


def _find_slot(buffers: Buffers, event: int, duration: int, previous_label: int, state: int) -> int:
    """Return the hash table slot of the candidate with this key, or the empty slot for it, by linear probing."""
    candidates = buffers.candidates
    slot = (event * 1931 + duration * 613 + previous_label * 151 + state) & (HASH_TABLE_SIZE - 1)
    index = buffers.hash_table[slot] - 1
    while index >= 0 and not (
        candidates[index, STATE] == state
        and candidates[index, DURATION] == duration
        and candidates[index, EVENT] == event
        and candidates[index, PREVIOUS_LABEL] == previous_label
    ):
        slot = (slot + 1) & (HASH_TABLE_SIZE - 1)
        index = buffers.hash_table[slot] - 1
    return slot


def _narrow_beam(buffers: Buffers, candidate_count: int, best_score: float, width: float) -> tuple[float, float]:
    """Reduce `width` until the candidates inside it fit the token buffer. Return the pruning score and the width."""
    min_score = best_score - width
    for _ in range(_MAX_NARROWING_STEPS):
        survivor_count, min_score = 0, best_score - width
        for index in range(candidate_count):
            survivor_count += buffers.candidate_scores[index] > min_score
        if survivor_count <= len(buffers.tokens):
            break
        width = min(width, _MAX_FINITE_BEAM) * 0.9
    return min_score, width


def _select_survivors(buffers: Buffers, candidate_count: int, best: int, min_score: float) -> int:
    """Copy the candidates above `min_score` to the tokens, `best` first, and clear the hash table."""
    token_count = 0
    for position in range(candidate_count):
        index = best if position == 0 else 0 if position == best else position
        buffers.hash_table[buffers.candidate_slots[index]] = 0
        if buffers.candidate_scores[index] > min_score and token_count < len(buffers.tokens):
            for column in range(TOKEN_WIDTH):
                buffers.tokens[token_count, column] = buffers.candidates[index, column]
            buffers.token_scores[token_count] = buffers.candidate_scores[index]
            token_count += 1
    return token_count


def _add_backpointers(buffers: Buffers, token_count: int, frame: int, first_backpointer: int, count: int) -> int:
    """Append a backpointer for each token whose event starts at `frame`, and return the new `count`."""
    tokens, backpointers = buffers.tokens, buffers.backpointers
    for token in range(token_count):
        if tokens[token, DURATION] == 0:
            backpointers[count, EVENT_CLASS], backpointers[count, START_FRAME] = tokens[token, EVENT], frame
            backpointers[count, PREDECESSOR] = tokens[token, BACKPOINTER]
            tokens[token, BACKPOINTER] = first_backpointer + count
            buffers.new_backpointer_indices[count] = 0
            count += 1
    return count


def _compact_backpointers(buffers: Buffers, token_count: int, first_backpointer: int, count: int) -> int:
    """Remove the backpointers that no token can reach, renumber the others, and return their count."""
    tokens, backpointers, new_indices = buffers.tokens, buffers.backpointers, buffers.new_backpointer_indices
    for token in range(token_count):
        row = tokens[token, BACKPOINTER] - first_backpointer
        while row >= 0 and not new_indices[row]:
            new_indices[row] = 1
            row = backpointers[row, PREDECESSOR] - first_backpointer
    kept_count = 0
    for row in range(count):
        if new_indices[row]:
            new_indices[row] = first_backpointer + kept_count
            for column in range(BACKPOINTER_WIDTH):
                backpointers[kept_count, column] = backpointers[row, column]
            if backpointers[row, PREDECESSOR] >= first_backpointer:
                backpointers[kept_count, PREDECESSOR] = new_indices[backpointers[row, PREDECESSOR] - first_backpointer]
            kept_count += 1
    for token in range(token_count):
        if tokens[token, BACKPOINTER] >= first_backpointer:
            tokens[token, BACKPOINTER] = new_indices[tokens[token, BACKPOINTER] - first_backpointer]
    return kept_count
