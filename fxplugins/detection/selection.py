"""Which classes a detector runs and reports, and which of them share an analyser."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from fxregistry.contract.components import Method
from fxregistry.contract.results import Model
from fxregistry.contract.sound_classes import DEFAULT_PACK, Pack, SoundClass, compute_digest
from fxregistry.errors import UsageError, format_choices
from fxregistry.registry import Entry, Registry

_NON_HIGHLIGHT_ROLES = {"speech", "quiet"}


@dataclass(frozen=True)
class ClassGroup:
    """The classes that one analyser runs. `reported_labels` maps those that are reported to their result labels."""

    method: Method
    pack: Pack
    classes: tuple[SoundClass, ...]
    reported_labels: Mapping[str, str]


class ClassSelection:
    """Resolves the `pack`, `only` and `cost_ratios` options of `Detector`.

    `classes` holds every enabled class with its cost ratio, and `models` describes those that are reported.
    """

    def __init__(
        self,
        registry: Registry,
        pack: str | Iterable[str] | None,
        only: Iterable[str] | None,
        cost_ratios: Mapping[str, float],
    ) -> None:
        self._registry = registry
        self.packs = tuple(map(registry.pack, split_pack_names(pack)))
        self._members = [entry for each in self.packs for entry in registry.members(each.name)]
        self._entries_by_name: dict[str, list[Entry]] = {}
        for entry in self._members:
            self._entries_by_name.setdefault(entry.sound.label, []).append(entry)
        self._entries_by_name |= {entry.sound.name: [entry] for entry in self._members}
        entries = [entry for each in self.packs for entry in self._get_enabled_entries(each)]
        ratios = {entry.sound.name: ratio for name, ratio in cost_ratios.items() for entry in self._find_entries(name)}
        self.classes = tuple(
            replace(entry.sound, cost_ratio=ratios[entry.sound.name]) if entry.sound.name in ratios else entry.sound
            for entry in entries
        )
        label_counts = Counter(sound_class.label for sound_class in self.classes)
        self._labels = {each.name: each.name if label_counts[each.label] > 1 else each.label for each in self.classes}
        names = [only] if isinstance(only, str) else only
        reported = entries if names is None else [entry for name in names for entry in self._find_enabled(name)]
        self.reported_names = {entry.sound.name for entry in reported}
        self.models = tuple(
            self._create_model(sound_class, entry)
            for sound_class, entry in zip(self.classes, entries, strict=True)
            if sound_class.name in self.reported_names
        )

    def get_label(self, sound_class: SoundClass) -> str:
        """Return a class's label in results: `PACK/LABEL` if another of the packs has the same label."""
        return self._labels[sound_class.name]

    def group_classes(self) -> list[ClassGroup]:
        """Return the groups that the reported classes need.

        A pack whose classes are decided jointly is one group. Independent classes of one method share a group,
        across packs, if their front ends have the same frame grid and their labels differ.
        """
        members: dict[object, dict[str, SoundClass]] = {}
        for sound_class in self.classes:
            method = self._get_method(sound_class)
            if not method.independent_classes:
                members.setdefault(sound_class.pack, {})[sound_class.label] = sound_class
            elif sound_class.name in self.reported_names:
                grid = self._registry.front_ends[sound_class.front_end].grid
                key = (method.name, grid.rate, grid.hop, 0)
                while sound_class.label in members.get(key, ()):
                    key = (*key[:-1], key[-1] + 1)
                members.setdefault(key, {})[sound_class.label] = sound_class
        groups = (self._create_group(list(classes.values())) for classes in members.values())
        return [group for group in groups if group.reported_labels]

    def _create_group(self, classes: list[SoundClass]) -> ClassGroup:
        labels = {each.label: self.get_label(each) for each in classes if each.name in self.reported_names}
        return ClassGroup(self._get_method(classes[0]), self._registry.pack(classes[0].pack), tuple(classes), labels)

    def _get_method(self, sound_class: SoundClass) -> Method:
        return self._registry.methods[self._registry.pack(sound_class.pack).method]

    def _get_enabled_entries(self, pack: Pack) -> list[Entry]:
        members = self._registry.members(pack.name)
        if not members:
            raise UsageError(f"the pack {pack.name} has no usable class; `fxplugins list` names those that failed")
        if not (entries := [entry for entry in members if entry.enabled]):
            raise UsageError(f"no class of {pack.name} is enabled; run `fxplugins enable {pack.name}`")
        return entries

    def _find_entries(self, name: str) -> list[Entry]:
        """Return the class named `PACK/LABEL`, or those of the selected packs that have the label `name`."""
        if entries := self._entries_by_name.get(name):
            return entries
        pack_names = ", ".join(pack.name for pack in self.packs)
        for entry in self._registry.classes.values():
            if name in {entry.sound.name, entry.sound.label}:
                raise UsageError(f"{name} is not in the pack {pack_names}; add --pack {entry.sound.pack}")
        choices = format_choices(name, [entry.sound.label for entry in self._members])
        raise UsageError(f"there is no class named {name!r} in the pack {pack_names}; {choices}")

    def _find_enabled(self, name: str) -> list[Entry]:
        entries = self._find_entries(name)
        if not (enabled := [entry for entry in entries if entry.enabled]):
            raise UsageError(f"{name} is disabled; run `fxplugins enable {entries[0].sound.name}`")
        return enabled

    def _create_model(self, sound_class: SoundClass, entry: Entry) -> Model:
        role = self._get_method(sound_class).roles(self._registry.pack(sound_class.pack)).get(sound_class.label)
        return Model(
            label=self.get_label(sound_class),
            colour=sound_class.colour,
            instant=sound_class.instant,
            source=str(entry.source),
            front_end=sound_class.front_end,
            digest=compute_digest(sound_class),
            cost_ratio=sound_class.cost_ratio,
            highlight=sound_class.highlight and role not in _NON_HIGHLIGHT_ROLES,
            display_name=sound_class.display_name,
            role=role,
        )


def split_pack_names(pack: str | Iterable[str] | None) -> Sequence[str]:
    """Return the distinct names in one or several comma-separated lists, or the default pack's."""
    texts = [pack] if isinstance(pack, str) else pack or ()
    names = (name.strip() for text in texts for name in text.split(","))
    return list(dict.fromkeys(filter(None, names))) or [DEFAULT_PACK]
