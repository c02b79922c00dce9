"""A verifier runs only on uncertain frames, and changes a class's events only there."""

import shutil

import numpy as np
import pytest

import fxplugins
from helpers import verified_classes
from helpers.verified_classes import HOP, RATE

# (start in seconds, first-stage logit, verifier's logit) of intervals that last 2 s. Elsewhere both are -6.
CERTAIN = (2, 5, -6)
REJECTED = (8, 1, -6)
CONFIRMED = (14, -1, 6)
IMPROBABLE = (20, -4, 6)


@pytest.fixture
def logits_as_samples():
    samples = np.full((26 * RATE // 2, 2), -0.6, np.float32)
    for start, *logits in (CERTAIN, REJECTED, CONFIRMED, IMPROBABLE):
        samples[start * RATE // 2 : (start + 2) * RATE // 2] = np.divide(logits, 10)
    return samples.ravel()


@pytest.fixture
def registry(home):
    shutil.copy(verified_classes.__file__, home / "plugins")
    return fxplugins.Registry()


@pytest.fixture
def verified_frame_counts(registry):
    return registry.front_ends["second"].compute.frame_counts


def detect_starts(samples, registry, label, **options):
    events = fxplugins.Detector(only=[label], registry=registry, **options).detect(samples, rate=RATE).events
    return [round(event.start) for event in events]


def test_verifier_decides_only_uncertain_intervals(logits_as_samples, registry):
    assert detect_starts(logits_as_samples, registry, "target") == [CERTAIN[0], CONFIRMED[0]]


def test_fast_skips_the_verifier(logits_as_samples, registry, verified_frame_counts):
    assert detect_starts(logits_as_samples, registry, "target", fast=True) == [CERTAIN[0], REJECTED[0]]
    assert verified_frame_counts == []


def test_verifier_does_not_change_another_class(logits_as_samples, registry):
    alone = fxplugins.Detector(only=["plain"], registry=registry).detect(logits_as_samples, rate=RATE).events
    together = (
        fxplugins.Detector(only=["plain", "target"], registry=registry).detect(logits_as_samples, rate=RATE).events
    )
    assert len(alone) == 2
    assert tuple(event for event in together if event.label == "plain") == alone


def test_verifier_runs_once_on_uncertain_frames_for_all_classes(logits_as_samples, registry, verified_frame_counts):
    fxplugins.Detector(only=["target", "twin"], registry=registry).detect(logits_as_samples, rate=RATE)
    uncertain_frame_count = 4 * RATE // HOP
    assert 0.8 * uncertain_frame_count < sum(verified_frame_counts) < 1.6 * uncertain_frame_count


@pytest.mark.parametrize("block_size", [700, 5000, 70001])
def test_block_size_does_not_change_verified_events(logits_as_samples, registry, block_size):
    detector = fxplugins.Detector(only=["target"], registry=registry)
    with detector.stream(RATE) as stream:
        for start in range(0, len(logits_as_samples), block_size):
            stream.push(logits_as_samples[start : start + block_size])
        assert stream.result.events == detector.detect(logits_as_samples, rate=RATE).events
