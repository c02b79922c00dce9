"""Everything that plugins supply, with the user's settings applied."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

lazy import typer

from fxregistry.contract.classifier import CLASSIFIER_METHOD, Classifier
from fxregistry.contract.components import Command, FrontEnd, LabelReader, Method, Writer
from fxregistry.contract.sound_classes import DEFAULT_PACK, Pack, SoundClass, Verifier, check_cost_ratio
from fxregistry.contract.sources import Failure, PluginSource
from fxregistry.errors import PluginError, UsageError, format_choices
from fxregistry.loading import PluginLoader, Registration
from fxregistry.storage.settings import Settings, edit_settings, get_user_home, read_settings
lazy from fxregistry.classifier_packs import create_classes, create_front_end, create_pack
lazy from fxregistry.storage.directories import open_class, read_pack


@dataclass(frozen=True)
class Entry:
    """An installed class. `sound` has the user's cost ratio, and `replaced` is the class that it overrides."""

    sound: SoundClass
    source: PluginSource
    enabled: bool
    own_cost_ratio: float
    replaced: Entry | None = None


@dataclass(frozen=True)
class _PendingClasses:
    """Classes of a known pack whose arrays have not been read."""

    registration: Registration
    load: Callable[[], Iterable[SoundClass]]


def get_by_name[T](items: Mapping[str, T], name: str, category: str) -> T:
    """Return `items[name]`, or raise a UsageError that lists the choices."""
    if name not in items:
        raise UsageError(f"there is no {category} named {name!r}; {format_choices(name, items)}")
    return items[name]


class Registry:
    """The plugins of one user. Each category of component, and each pack's classes, are loaded on first use."""

    def __init__(self, home: Path | None = None) -> None:
        self.home = Path(home).absolute() if home else get_user_home()
        self.plugins_directory = self.home / "plugins"
        self._load_plugins()

    @cached_property
    def classifiers(self) -> dict[str, Classifier]:
        return self._index_by_name(Classifier, self._loader.collect_registrations("register_classifiers"))

    @cached_property
    def front_ends(self) -> dict[str, FrontEnd]:
        registrations = self._loader.collect_registrations("register_front_ends")
        return self._index_by_name(FrontEnd, registrations + self._convert_classifiers(create_front_end))

    @cached_property
    def methods(self) -> dict[str, Method]:
        return self._index_by_name(Method, self._loader.collect_registrations("register_methods"))

    @cached_property
    def writers(self) -> dict[str, Writer]:
        return self._index_by_name(Writer, self._loader.collect_registrations("register_writers"))

    @cached_property
    def label_readers(self) -> dict[str, LabelReader]:
        return self._index_by_name(LabelReader, self._loader.collect_registrations("register_label_readers"))

    @cached_property
    def commands(self) -> dict[str, Command]:
        return self._index_by_name(Command, self._loader.collect_registrations("register_commands"), _load_command)

    @cached_property
    def packs(self) -> dict[str, Pack]:
        registrations = self._loader.collect_registrations("register_packs") + self._convert_classifiers(create_pack)
        return self._index_by_name(Pack, registrations, self._load_pack)

    @cached_property
    def classes(self) -> dict[str, Entry]:
        """Every usable class, enabled or not, by `pack/label`. This reads the arrays of every pack."""
        return {entry.sound.name: entry for pack in self._pending_classes for entry in self.members(pack)}

    @property
    def failures(self) -> list[Failure]:
        """The plugins and components that failed to load, with the causes. This loads everything."""
        for category in ("classes", "packs", "writers", "label_readers", "commands"):
            getattr(self, category)
        return self.known_failures

    @property
    def known_failures(self) -> list[Failure]:
        """The failures among what has been loaded so far."""
        return list(self._loader.failures)

    def get_source(
        self, component: Classifier | Command | FrontEnd | LabelReader | Method | Pack | Writer
    ) -> PluginSource:
        """Return the source of a component that this registry supplied."""
        return next(sources[component.name] for each, sources in self._sources.items() if isinstance(component, each))

    def check(self, sound_class: SoundClass, pack: Pack | None = None) -> None:
        """Raise an FxError if the class's pack could not run it. Give `pack` if that is not installed."""
        pack = pack or self.pack(sound_class.pack)
        method = get_by_name(self.methods, pack.method, "method")
        front_end = self._get_front_end(sound_class.front_end)
        method.check(pack, sound_class, front_end)
        if verifier := sound_class.verifier:
            _check_verifier(verifier, self._get_front_end(verifier.front_end), front_end)
            if not method.runs_verifiers:
                raise PluginError(f"the method {method.name} runs no verifiers; remove the class's verifier")

    def pack(self, name: str | None = None) -> Pack:
        """Return the named pack, or the default one."""
        return get_by_name(self.packs, name or DEFAULT_PACK, "pack")

    def members(self, pack: str) -> list[Entry]:
        """Return a pack's usable classes, enabled or not."""
        return list(self._get_entries(pack).values())

    def find(self, name: str, pack: str = DEFAULT_PACK) -> Entry:
        """Return the class named `PACK/LABEL`, or by a bare label of `pack`."""
        # A full name has priority, so that a label such as `classic/cheer` hides no other class.
        entry = self._get_entries(name.partition("/")[0]).get(name) or self._get_entries(pack).get(f"{pack}/{name}")
        return entry or get_by_name(self.classes, name, "class")

    def with_classes(self, classes: Iterable[SoundClass]) -> Registry:
        """Return a new registry in which unsaved `classes` are enabled, overriding any of the same names."""
        registry = Registry(self.home)
        for sound_class in classes:
            registry.check(sound_class)
            entries = registry._get_entries(sound_class.pack)
            entry = _create_entry(sound_class, PluginSource("directory", path=self.plugins_directory), self._settings)
            entries[sound_class.name] = replace(entry, enabled=True, replaced=entries.get(sound_class.name))
        return registry

    def is_pack_name(self, name: str) -> bool:
        """Return whether `name` refers to a whole pack. A label of the default pack has priority."""
        return name in self.packs and f"{DEFAULT_PACK}/{name}" not in self._get_entries(DEFAULT_PACK)

    def set_enabled(self, names: Iterable[str], enabled: bool) -> list[Failure]:
        """Enable or disable classes or whole packs, and return the failures of `reload_plugins`."""
        groups = [self.members(name) if self.is_pack_name(name) else [self.find(name)] for name in names]
        class_names = {entry.sound.name for group in groups for entry in group}
        with edit_settings(self.home) as settings:
            settings.disabled = settings.disabled - class_names if enabled else settings.disabled | class_names
        return self.reload_plugins()

    def set_cost_ratio(self, name: str, ratio: float | None) -> list[Failure]:
        """Save a class's cost ratio, or restore the plugin's default with None."""
        class_name = self.find(name).sound.name
        with edit_settings(self.home) as settings:
            settings.cost_ratios.pop(class_name, None)
            if ratio is not None:
                check_cost_ratio(ratio)
                settings.cost_ratios[class_name] = float(ratio)
        return self.reload_plugins()

    def reload_plugins(self) -> list[Failure]:
        """Reload the plugins and call their `plugins_changed` hooks. Return the failures of those calls."""
        for name, member in vars(Registry).items():
            if isinstance(member, cached_property):
                vars(self).pop(name, None)
        self._load_plugins()
        return self._loader.call_hook("plugins_changed", registry=self)

    def _load_plugins(self) -> None:
        self._loader = PluginLoader(self.plugins_directory)
        self._sources: dict[type, dict[str, PluginSource]] = {}
        self._entries_by_pack: dict[str, dict[str, Entry]] = {}

    @cached_property
    def _settings(self) -> Settings:
        return read_settings(self.home)

    @cached_property
    def _pending_classes(self) -> dict[str, list[_PendingClasses]]:
        """The registered classes by pack name. Only their manifests are read."""
        pending: dict[str, list[_PendingClasses]] = {name: [] for name in self.packs}
        for name, classifier in self.classifiers.items():
            # Another pack may have registered the name first.
            if name in self.packs and self.packs[name].method == CLASSIFIER_METHOD:
                registration = Registration(classifier, self.get_source(classifier))
                pending[name].append(_PendingClasses(registration, partial(create_classes, classifier)))
        for registration in self._loader.collect_registrations("register_sound_classes"):
            with self._loader.record_failure(registration.source, registration.name):
                pack_name, load = _open_class(registration.item)
                pending[self.pack(pack_name).name].append(_PendingClasses(registration, load))
        return pending

    def _get_entries(self, pack: str) -> dict[str, Entry]:
        if pack not in self._entries_by_pack:
            settings = self._settings
            entries: dict[str, Entry] = {}
            for pending in self._pending_classes.get(pack, ()):
                with self._loader.record_failure(pending.registration.source, pending.registration.name):
                    # A damaged array file of the pack must be reported here, not during an analysis.
                    len(self.pack(pack).arrays)
                    for sound_class in pending.load():
                        self.check(sound_class)
                        _add_entry(entries, _create_entry(sound_class, pending.registration.source, settings))
            self._entries_by_pack[pack] = entries
        return self._entries_by_pack[pack]

    def _convert_classifiers(self, convert: Callable[[Classifier], object]) -> list[Registration]:
        return [Registration(convert(each), self.get_source(each)) for each in self.classifiers.values()]

    def _load_pack(self, registration: Registration) -> Pack:
        item = registration.item
        pack = read_pack(item) if isinstance(item, Path) else _check_type(item, Pack)
        get_by_name(self.methods, pack.method, "method")
        self._get_front_end(pack.front_end)
        return pack

    def _get_front_end(self, name: str) -> FrontEnd:
        if name not in self.front_ends:
            raise PluginError(
                f"it was made for the front end {name!r}, which is not installed; upgrade fxplugins, install the "
                "package that supplies it, or run `fxplugins train` on the examples again"
            )
        return self.front_ends[name]

    def _index_by_name[T](
        self, expected_type: type[T], registrations: list[Registration], load: Callable[[Registration], T] | None = None
    ) -> dict[str, T]:
        components: dict[str, T] = {}
        sources = self._sources[expected_type] = {}
        for registration in registrations:
            with self._loader.record_failure(registration.source, registration.name):
                component: Any = load(registration) if load else _check_type(registration.item, expected_type)
                if component.name in components:
                    raise PluginError(f"there is already a {expected_type.__name__} named {component.name!r}")
                components[component.name] = component
                sources[component.name] = registration.source
        return components


def _check_verifier(verifier: Verifier, front_end: FrontEnd, first_stage: FrontEnd) -> None:
    actual, expected = ((each.grid.rate, each.grid.hop) for each in (front_end, first_stage))
    if actual != expected:
        raise PluginError(f"its verifier's front end has (rate, hop) = {actual}; {first_stage.name} needs {expected}")
    if (shape := verifier.projection.weight.shape) != (front_end.dimension, 1):
        raise PluginError(f"its verifier's projection has shape {shape}; expected {(front_end.dimension, 1)}")


def _open_class(item: object) -> tuple[str, Callable[[], list[SoundClass]]]:
    """Return the name of a registered class's pack, and a function that loads the class."""
    if isinstance(item, Path):
        pack_name, load = open_class(item)
        return pack_name, lambda: [load()]
    sound_class = _check_type(item, SoundClass)
    return sound_class.pack, lambda: [sound_class]


def _create_entry(sound_class: SoundClass, source: PluginSource, settings: Settings) -> Entry:
    name = sound_class.name
    configured = replace(sound_class, cost_ratio=settings.cost_ratios.get(name, sound_class.cost_ratio))
    return Entry(configured, source, name not in settings.disabled, sound_class.cost_ratio)


def _add_entry(entries: dict[str, Entry], entry: Entry) -> None:
    name = entry.sound.name
    previous = entries.get(name)
    if not previous or entry.sound.replaces:
        entries[name] = replace(entry, replaced=previous)
    elif previous.sound.replaces and not previous.replaced:
        # An overriding class may load before the class that it replaces.
        entries[name] = replace(previous, replaced=entry)
    else:
        raise PluginError(f"{name} is already registered ({previous.source}); change the label, or set replaces = true")


def _load_command(registration: Registration) -> Command:
    """Build a third party's command on its own, since one that Typer cannot build would break `--help`."""
    command = _check_type(registration.item, Command)
    if not registration.source.is_built_in:
        app = typer.Typer(add_completion=False)
        command.add_to(app)
        typer.main.get_command(app)
    return command


def _check_type[T](item: object, expected_type: type[T]) -> T:
    if not isinstance(item, expected_type):
        raise PluginError(f"it registered a {type(item).__name__}; expected a {expected_type.__name__}")
    return item
