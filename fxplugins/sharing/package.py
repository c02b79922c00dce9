"""Writes the source tree of an installable package."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from string import Template

import msgspec
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidName, canonicalize_name
from packaging.version import InvalidVersion, Version

from fxplugins.formats.text import replace_control_characters
from fxplugins.outputs import check_output_directory
from fxplugins.sharing.contents import PackageContents, copy_files
from fxplugins.version import VERSION
from fxregistry.errors import UsageError
from fxregistry.storage.files import replace_atomically

_TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")


def get_default_name(title: str) -> str:
    """Return a package name: `fxplugins-glass-breaking` for the title `Glass breaking`."""
    words = re.findall(r"[a-z0-9]+", unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower())
    if not words:
        raise UsageError(f"{title} has no Latin letters for a package name; give one with --name")
    return "-".join(["fxplugins", *words])


def write_package(
    contents: PackageContents,
    output_directory: Path,
    *,
    name: str,
    version: str = "0.1.0",
    examples: Sequence[Path] = (),
    requirements: Sequence[str] = (),
) -> list[str]:
    """Write the package to `output_directory`, which must be new or empty, and return its requirements.

    The package's test expects an event in each of `examples`. Each of `requirements` is added to those of
    `contents`, or replaces the one of the same name.
    """
    module = _get_module_name(name)
    merged_requirements = _merge_requirements(
        [f"fxplugins>={VERSION}", *sorted(contents.dependencies.requirements), *requirements]
    )
    project = _create_project(contents, name, _normalise_version(version), module, merged_requirements)
    _check_empty_directory(output_directory)
    if examples and not contents.classes:
        raise UsageError(f"{contents.path} has no sound classes for --example to test")
    with replace_atomically(output_directory) as temporary_directory:
        copy_files(contents.files, temporary_directory / module)
        example_files = {Path(f"{index}{path.suffix}"): path for index, path in enumerate(examples, 1)}
        copy_files(example_files, temporary_directory / "tests/examples")
        (temporary_directory / "tests").mkdir(exist_ok=True)
        (temporary_directory / "pyproject.toml").write_bytes(msgspec.toml.encode(project))
        for relative_path, text in _render_templates(contents, name, module).items():
            (temporary_directory / relative_path).write_text(text, "utf-8")
    return merged_requirements


def _get_module_name(package_name: str) -> str:
    message = f"{package_name!r} cannot name a package; use letters, digits and -, as in fxplugins-whistle"
    try:
        module = canonicalize_name(package_name, validate=True).replace("-", "_")
    except InvalidName as error:
        raise UsageError(message) from error
    if module == "fxplugins":
        raise UsageError(message)
    # The prefix avoids collisions with the standard library and other packages.
    return f"fxplugins_{module.removeprefix('fxplugins_')}"


def _normalise_version(version: str) -> str:
    try:
        return str(Version(version))
    except InvalidVersion as error:
        raise UsageError(f"{version!r} is not a version; give one such as 1.0.0") from error


def _merge_requirements(texts: Sequence[str]) -> list[str]:
    """Return the last requirement for each distribution."""
    requirements = {}
    for text in texts:
        try:
            requirement = Requirement(text)
        except InvalidRequirement as error:
            raise UsageError(f"{text!r} is not a requirement; give one such as 'xgboost>=3'") from error
        requirements[canonicalize_name(requirement.name)] = str(requirement)
    return list(requirements.values())


def _check_empty_directory(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UsageError(f"{path} already exists; choose another directory with --out")
    if path.exists() and path.samefile(Path()):
        raise UsageError("the package needs its own directory; name one with --out")
    check_output_directory(path)


def _render_templates(contents: PackageContents, name: str, module: str) -> dict[str, str]:
    """Return the generated files' text, by path in the package."""
    class_names = (replace_control_characters(sound_class.name) for sound_class in contents.classes)
    values = {
        "name": name,
        "packs": ",".join(dict.fromkeys(sound_class.pack for sound_class in contents.classes)),
        "classes": "".join(f"    {class_name}\n" for class_name in class_names),
        "class_count": len(contents.classes),
    }
    templates = {
        f"{module}/__init__.py": [f"{contents.kind}_init.py.in"],
        "tests/test_plugin.py": ["test_plugin.py.in"],
        "README.md": ["README.md.in"],
    }
    if contents.classes:
        templates["tests/test_classes.py"] = ["test_classes.py.in"]
        templates["README.md"].append("README_classes.md.in")
    return {
        path: "\n".join(Template((_TEMPLATE_DIRECTORY / file).read_text("utf-8")).substitute(values) for file in files)
        for path, files in templates.items()
    }


def _create_project(
    contents: PackageContents, name: str, version: str, module: str, requirements: list[str]
) -> dict[str, object]:
    entry_point = f"{module}:PLUGIN" if contents.kind == "data" else f"{module}.{next(iter(contents.files)).stem}"
    return {
        "build-system": {"requires": ["hatchling"], "build-backend": "hatchling.build"},
        "project": {
            "name": name,
            "version": version,
            "description": replace_control_characters(f"The {contents.title} plugin for fxplugins"),
            "readme": "README.md",
            "requires-python": ">=3.15",
            "dependencies": requirements,
            "entry-points": {"fxplugins": {module: entry_point}},
        },
        # Without `artifacts`, a .gitignore that matches the model's files would exclude them from the wheel.
        "tool": {
            "hatch": {"build": {"artifacts": [f"/{module}", "!*.pyc"], "targets": {"wheel": {"packages": [module]}}}}
        },
    }
