"""Search by example: precision on `fewshot`, and the time and index size for 100 hours."""

from collections import defaultdict
from pathlib import Path
from statistics import mean

from benchmarks.few_shot import split_clip_name
from benchmarks.harness import FXPLUGINS, print_table, time_command, time_fastest_run
from benchmarks.media import get_long_input
from fxplugins import Registry
from fxplugins.media.selection import DEFAULT_SELECTION
from fxplugins.search.index import IndexStore
from fxplugins.search.query import find_similar

_FILE_COUNT = 10
_MATCH_COUNT = 60
_HOURS = 100


def run(data: Path, work: Path) -> None:
    precisions = measure_precision(data)
    rows = [[label, f"{mean(values):.3f}"] for label, values in precisions.items()]
    overall = mean(value for values in precisions.values() for value in values)
    print_table(["Sound", f"Precision at {_FILE_COUNT} files"], [*rows, ["all", f"{overall:.3f}"]])

    hour = get_long_input(data, work, "wav", 3600)
    example = min((data / "fewshot").glob("*.opus"))
    timings = {"Index one hour of WAV and search it": time_command([FXPLUGINS, "search", hour, "--like", example])}
    registry = Registry()
    store = IndexStore(registry.front_ends[registry.pack().front_end], DEFAULT_SELECTION)
    index_path = store.get_index_path(str(hour))
    (archive := work / "search-archive").mkdir()
    for number in range(_HOURS):
        # Indexing each hard link would give this same file.
        (path := archive / f"{number}.wav").hardlink_to(hour)
        index_path.copy(store.get_index_path(str(path)))
    timings |= {
        f"Search {_HOURS} indexed hours": time_fastest_run([FXPLUGINS, "search", archive, "--like", example]),
        "Detect in one hour": time_fastest_run([FXPLUGINS, "detect", hour]),
        "Detect in one hour with `--fast`": time_fastest_run([FXPLUGINS, "detect", hour, "--fast"]),
    }
    rows = [[name, f"{timing.seconds:.2f}", f"{timing.megabytes:.0f}"] for name, timing in timings.items()]
    print_table(["Whole process", "Seconds", "MB"], rows)
    print(f"The index takes {index_path.stat().st_size / 1e6:.1f} MB an hour.\n")


def measure_precision(data: Path) -> dict[str, list[float]]:
    """For each clip as the example, return the fraction of the first files from other recordings with its label."""
    registry = Registry()
    precisions = defaultdict(list)
    for example in sorted((data / "fewshot").glob("*.opus")):
        label, group = split_clip_name(example)
        matches = find_similar([data / "fewshot"], example, top=_MATCH_COUNT, include_example=True, registry=registry)
        names = map(split_clip_name, dict.fromkeys(Path(match.source) for match in matches))
        labels = [name[0] for name in names if name != (label, group)]
        precisions[label].append(labels[:_FILE_COUNT].count(label) / _FILE_COUNT)
    return precisions
