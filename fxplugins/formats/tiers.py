"""Distribution of events over tiers, for Praat and ELAN, where a tier's intervals cannot overlap."""

from collections.abc import Iterable, Iterator

from fxregistry.contract.results import Event, Result

_TIME_DECIMALS = 6


def group_by_label(result: Result) -> dict[str, list[Event]]:
    """Return the events of each class in the order of `result.models`, including classes without events."""
    groups: dict[str, list[Event]] = {model.label: [] for model in result.models}
    for event in result.events:
        groups.setdefault(event.label, []).append(event)
    return groups


def assign_tiers(name: str, events: Iterable[Event]) -> Iterator[tuple[str, list[Event]]]:
    """Yield the fewest tiers without overlaps, at least one, named `name`, `name 2` and so on."""
    tiers: list[list[Event]] = [[]]
    for event in sorted(events):
        start = round(event.start, _TIME_DECIMALS)
        free_tier = next((tier for tier in tiers if not tier or round(tier[-1].end, _TIME_DECIMALS) <= start), None)
        if free_tier is None:
            tiers.append([event])
        else:
            free_tier.append(event)
    for number, tier in enumerate(tiers, 1):
        yield name if number == 1 else f"{name} {number}", tier
