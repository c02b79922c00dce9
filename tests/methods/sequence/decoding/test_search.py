import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fxplugins.methods.sequence.decoding import search as search_module
from fxplugins.methods.sequence.decoding.search import ViterbiSearch
from fxplugins.methods.sequence.decoding.segments import Segments
from fxplugins.methods.sequence.decoding.tokens import Graph, advance_tokens


def sample_graph(rng, state_to_class):
    class_count, state_count = max(state_to_class) + 1, len(state_to_class)

    def sample_log_probabilities(*shape):
        return np.log(rng.dirichlet(np.ones(shape[-1]), shape[:-1])).astype(np.float32)

    durations = sample_log_probabilities(class_count, 3, 2)
    return Graph(
        np.array(state_to_class),
        sample_log_probabilities(state_count, state_count),
        *(sample_log_probabilities(*[class_count] * order) for order in (3, 4, 2)),
        durations[..., 0],
        durations[..., 1],
        rng.integers(1, 3, class_count),
    )


def score_all_paths(graph, emissions):
    """Score every path by eq. 9, and return the best score of each sequence of events."""
    frame_count, best_scores = len(emissions), {}
    for events in itertools.product(range(len(graph.bigram)), repeat=frame_count):
        for states in itertools.product(range(len(graph.state_to_class)), repeat=frame_count + 1):
            labels = graph.state_to_class[[states[0], *states]]
            current, duration, score = labels[0], graph.max_duration_index[labels[0]], 0.0
            for frame, event in enumerate(events):
                trigram = tuple(labels[frame : frame + 3])
                score += emissions[frame, states[frame + 1]] + graph.log_transitions[states[frame], states[frame + 1]]
                score += graph.trigram[trigram] + graph.mapping[*trigram, event]
                if event == current:
                    score += graph.log_continue[event, duration]
                    duration = min(duration + 1, graph.max_duration_index[event])
                else:
                    score += graph.log_end[current, duration] + graph.bigram[current, event]
                    duration = 0
                current = event
            best_scores[events] = max(score, best_scores.get(events, -np.inf))
    return best_scores


def run_search(graph, emissions, split_frames=(), beam=np.inf, max_tokens=512):
    search = ViterbiSearch(graph, beam, max_tokens)
    for block in np.split(emissions, sorted(split_frames)):
        search.push(block)
    return search


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(
    st.integers(0, 2**32),
    st.sampled_from([([0], 5), ([0, 1], 5), ([0, 0, 1], 4), ([0, 1, 2], 3), ([0, 1, 1, 2], 2), ([0, 1, 2], 1)]),
    st.lists(st.integers(0, 5), max_size=2),
)
def test_the_search_equals_brute_force(seed, case, split_frames):
    rng, (state_to_class, frame_count) = np.random.default_rng(seed), case
    graph = sample_graph(rng, state_to_class)
    emissions = rng.normal(0, 3, (frame_count, len(state_to_class))).astype(np.float32)
    search, best_scores = run_search(graph, emissions, split_frames), score_all_paths(graph, emissions)
    assert search.best_score == pytest.approx(max(best_scores.values()), abs=1e-4)
    assert best_scores[tuple(search.trace_back().to_frame_classes())] == pytest.approx(search.best_score, abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_block_boundaries_and_the_default_beam_do_not_change_the_path(seed):
    rng = np.random.default_rng(seed)
    graph, emissions = sample_graph(rng, [0, 0, 1, 2, 3]), rng.normal(0, 4, (800, 5))
    exact, pruned = run_search(graph, emissions), run_search(graph, emissions, rng.integers(0, 800, 40), beam=18)
    assert pruned.best_score == pytest.approx(exact.best_score)
    assert np.array_equal(pruned.trace_back().to_frame_classes(), exact.trace_back().to_frame_classes())


def test_the_machine_code_equals_the_bounds_checked_python(monkeypatch):
    rng = np.random.default_rng(0)
    arguments = sample_graph(rng, [0, 0, 1, 2]), rng.normal(0, 4, (60, 4)), [20, 45], 18, 6
    compiled = run_search(*arguments)
    monkeypatch.setattr(search_module, "run_kernel", advance_tokens)
    interpreted = run_search(*arguments)
    assert compiled.best_score == pytest.approx(interpreted.best_score)
    assert np.array_equal(compiled.trace_back().to_frame_classes(), interpreted.trace_back().to_frame_classes())


def test_more_tied_candidates_than_tokens_still_give_a_path():
    tables = [np.zeros(shape) for shape in ((20, 20), (20,) * 3, (20,) * 4, (20, 20), (20, 2), (20, 2))]
    search = run_search(Graph(np.arange(20), *tables, np.ones(20, int)), np.zeros((30, 20)), max_tokens=8)
    assert len(search.trace_back().to_frame_classes()) == 30


def test_sums_by_event_cross_block_boundaries():
    values, segments = np.arange(20.0).reshape(10, 2), Segments(np.array([0, 1, 0]), np.array([0, 3, 4, 10]))
    expected = [values[:3].sum(axis=0), values[3], values[4:].sum(axis=0)]
    assert np.array_equal(segments.sum_by_event(np.split(values, [3, 6, 7])), expected)
