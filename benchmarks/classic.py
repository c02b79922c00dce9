"""The first paper's Table 1 on the mixed shows, and the speed of `classic` against a plain loop."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import fxplugins
from benchmarks.harness import print_table
from benchmarks.plain import RATE, compute_plain_features, compute_plain_scores
from fxplugins.evaluation.metrics import Counts, count_by_window
from fxplugins.methods.bayes import get_distributions
from fxregistry.contract.distributions import Family


def _iter_table_rows(family: Family, data: Path, work: Path) -> Iterator[list[str]]:
    # Both families are fitted by the same two moments, so only their shapes differ.
    home = work / f"classic-{family}"
    for entry in fxplugins.Registry().members("classic"):
        within, outside = (replace(each, family=family) for each in get_distributions(entry.sound))
        sound_class = replace(entry.sound, within=within, outside=outside, replaces=True)
        fxplugins.write_class(sound_class, home / "plugins" / sound_class.label)
    detector = fxplugins.Detector("classic", registry=fxplugins.Registry(home))
    shows = sorted((data / "shows").glob("*.opus"))
    pairs = [
        (fxplugins.read_labels(s.with_suffix(".txt"), detector.registry), detector.detect(s).events) for s in shows
    ]
    for label in ("laughter", "applause", "cheer"):
        counts = sum((count_by_window(*pair, label) for pair in pairs), Counts())
        yield [family, label, f"{counts.recall:.3f}", f"{counts.precision:.3f}"]


def _measure_cpu_seconds(job: Callable[[], object]) -> float:
    job()
    start = time.process_time()
    job()
    return time.process_time() - start


def run(data: Path, work: Path) -> None:
    families: tuple[Family, ...] = ("gaussian", "gamma")
    rows = (row for family in families for row in _iter_table_rows(family, data, work))
    print_table(["Distribution", "Sound", "Recall", "Precision"], rows)
    samples = fxplugins.load_audio(data / "newclass/mix.opus", RATE)
    detector, hours = fxplugins.Detector("classic", workers=1), len(samples) / RATE / 3600
    hmms = [sound_class.hmm for sound_class in detector.classes]
    classic_seconds = _measure_cpu_seconds(lambda: detector.detect(samples, rate=RATE)) / hours
    plain_seconds = _measure_cpu_seconds(lambda: compute_plain_scores(hmms, compute_plain_features(samples))) / hours
    print_table(
        ["Analysis", "CPU s per hour", "Speed"],
        [
            ["plain librosa and hmmlearn", f"{plain_seconds:.1f}", "1x"],
            ["`classic`", f"{classic_seconds:.2f}", f"{plain_seconds / classic_seconds:.0f}x"],
        ],
    )
