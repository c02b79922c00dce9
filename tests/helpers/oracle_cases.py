"""Seeded references and estimates, and the metrics that sed_eval and sed_scores_eval compute for them.

Those libraries need `setuptools<81`, so they run in an environment of their own:

    pip install "setuptools<81" sed_eval sed_scores_eval
    python tests/helpers/oracle_cases.py > tests/evaluation/oracle_metrics.json
"""

import json
import random
from itertools import pairwise

SEEDS = range(6)
LABELS = ["a", "b", "c"]
# sed_scores_eval also tries a threshold below every score, which detects each whole recording. Events cover under
# a tenth of a recording, so that this detection is a false positive and does not raise PSDS2.
RECORDING_SECONDS = 900
LAST_SLOT_SECONDS = 390
TOLERANCE = 0.2


def generate_case(seed):
    """Return (reference, estimate) pairs of (start, end, label, confidence) lists, one for each recording."""
    rng, pairs = random.Random(seed), []
    for _ in range(3):
        reference, estimate = [], []
        for slot_start in range(5, LAST_SLOT_SECONDS, 10):
            label, start = rng.choice(LABELS), round(slot_start + rng.random(), 3)
            end = round(start + rng.uniform(1.5, 5), 3)
            if is_real := rng.random() < 0.7:
                reference.append((start, end, label, 1.0))
            if rng.random() < 0.9:
                # Some detections have the wrong label, and some come in two touching parts.
                label = label if rng.random() < 0.85 else rng.choice(LABELS)
                edges = [round(start + rng.uniform(-0.4, 0.4), 3), round(end + rng.uniform(-0.9, 1.5), 3)]
                if rng.random() < 0.3:
                    edges.insert(1, round(sum(edges) / 2, 3))
                estimate += [
                    (*pair, label, round(rng.uniform(0.05, 0.7) + 0.3 * is_real, 2)) for pair in pairwise(edges)
                ]
        pairs.append((reference, estimate))
    return pairs


def compute_oracle_psds(pairs):
    import numpy as np
    import pandas
    from sed_scores_eval import intersection_based
    from sed_scores_eval.base_modules.scores import create_score_dataframe

    # Its Cython code needs writable arrays, which pandas 3 returns only as copies.
    pandas.DataFrame.to_numpy = lambda frame, *_, **__: np.array(frame.values)
    scores, truth = {}, {}
    for index, (reference, estimate) in enumerate(pairs):
        edges = sorted({0, RECORDING_SECONDS, *(time for event in estimate for time in event[:2])})
        matrix = np.zeros((len(edges) - 1, len(LABELS)))
        for start, end, label, confidence in estimate:
            matrix[edges.index(start) : edges.index(end), LABELS.index(label)] = confidence
        scores[str(index)] = create_score_dataframe(matrix, np.array(edges), LABELS)
        truth[str(index)] = [event[:3] for event in reference]
    arguments = scores, truth, dict.fromkeys(scores, RECORDING_SECONDS)
    scenarios = {
        "psds1": {"dtc_threshold": 0.7, "gtc_threshold": 0.7},
        "psds2": {"dtc_threshold": 0.1, "gtc_threshold": 0.1, "cttc_threshold": 0.3, "alpha_ct": 0.5},
    }
    return {name: intersection_based.psds(*arguments, alpha_st=1, **options)[0] for name, options in scenarios.items()}


def compute_oracle_f1(pairs, *, evaluate_offset):
    from sed_eval.sound_event import EventBasedMetrics

    metrics = EventBasedMetrics(LABELS, t_collar=TOLERANCE, percentage_of_length=0.2, evaluate_offset=evaluate_offset)
    keys = "onset", "offset", "event_label"
    for pair in pairs:
        metrics.evaluate(*([dict(zip(keys, event[:3], strict=True), filename="a") for event in side] for side in pair))
    return {label: each["f_measure"]["f_measure"] for label, each in metrics.results_class_wise_metrics().items()}


if __name__ == "__main__":
    metrics = [
        {
            "psds": compute_oracle_psds(case),
            "onset": compute_oracle_f1(case, evaluate_offset=False),
            "boundary": compute_oracle_f1(case, evaluate_offset=True),
        }
        for case in map(generate_case, SEEDS)
    ]
    print(json.dumps(metrics, indent=1))
