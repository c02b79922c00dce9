"""The direction of imports, the public API, and the imports of a quick command."""

import ast
import importlib
import inspect
import subprocess
import sys
from annotationlib import Format, get_annotations
from re import findall

import pytest

import fxplugins
import fxplugins.cli
from helpers.commands import ROOT, run_command

PACKAGE_DIRECTORIES = {
    "fxregistry": "registry/fxregistry",
    "fxplugins": "fxplugins",
    "fxmodels": "models/fxmodels",
    "fxvamp": "sonic_visualiser/fxvamp",
}
ALLOWED_PACKAGES = {
    "fxregistry": set(),
    "fxplugins": {"fxregistry"},
    "fxmodels": {"fxplugins"},
    "fxvamp": {"fxplugins"},
}
# A module of fxplugins may import from its own layer and from later ones.
LAYERS = [
    *("__init__", "__main__", "builtin", "cli", "web", "moments", "search", "batch", "sharing", "evaluation"),
    *("detection", "methods", "training", "transcripts", "formats", "frontends", "media.export", "outputs", "media"),
    *("parallel", "runtime", "intervals", "progress", "times", "version"),
]
SLOW_LIBRARIES = {
    *("distributed", "hmmlearn", "jinja2", "librosa", "matplotlib", "numba", "pydantic", "pysubs2", "rich", "scipy"),
    *("sklearn", "starlette", "torch", "transformers", "uvicorn"),
}


def list_imports(package):
    """Return (path within the package, dotted name) for each name that the package imports."""
    directory = ROOT / PACKAGE_DIRECTORIES[package]
    imports = []
    for path in directory.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                imports += [(path.relative_to(directory), prefix + alias.name) for alias in node.names]
    assert imports
    return imports


def get_layer_index(module_name):
    """Return the index in LAYERS of a dotted name within fxplugins. A name outside every layer is a public one."""
    return next((index for index, layer in enumerate(LAYERS) if f"{module_name}.".startswith(f"{layer}.")), 0)


@pytest.mark.parametrize("package", PACKAGE_DIRECTORIES)
def test_packages_import_in_one_direction(package):
    imported = {name.partition(".")[0] for _, name in list_imports(package)}
    assert imported & {*PACKAGE_DIRECTORIES, "recipes", "benchmarks"} <= {package, *ALLOWED_PACKAGES[package]}


def test_layers_import_downwards():
    assert {path.stem for path in (ROOT / "fxplugins").glob("[!_]*") if path.name != "py.typed"} <= set(LAYERS)
    upward_imports = [
        f"{path}: {name}"
        for path, name in list_imports("fxplugins")
        if name.partition(".")[0] == "fxplugins"
        and get_layer_index(name.partition(".")[2]) < get_layer_index(".".join(path.with_suffix("").parts))
    ]
    assert upward_imports == []


@pytest.mark.parametrize("package", ["fxmodels", "fxvamp"])
def test_bundled_plugins_import_only_public_names(package):
    public = {f"{module.__name__}.{name}" for module in (fxplugins, fxplugins.cli) for name in module.__all__}
    imported = {name for _, name in list_imports(package) if name.startswith(("fxplugins.", "fxregistry"))}
    assert imported - public == set()


def test_types_that_public_functions_return_are_public():
    returned_types = set()
    for name in fxplugins.__all__:
        if inspect.isfunction(function := getattr(fxplugins, name)):
            module = importlib.import_module(inspect.unwrap(function).__module__)
            annotation = get_annotations(function, format=Format.STRING).get("return", "")
            types = (getattr(module, word, None) for word in findall(r"\w+", annotation))
            returned_types |= {
                each.__name__ for each in types if inspect.isclass(each) and each.__module__.startswith("fx")
            }
    assert "Result" in returned_types
    assert returned_types - set(fxplugins.__all__) == set()


def test_every_public_name_resolves():
    assert all(getattr(module, name) is not None for module in (fxplugins, fxplugins.cli) for name in module.__all__)


@pytest.mark.parametrize(
    ("arguments", "also_absent"), [(["--help"], {"numpy", "av"}), (["list"], {"av"}), (["detect", "WAV"], set())]
)
def test_quick_commands_import_no_slow_library(arguments, also_absent, wav):
    arguments = [str(wav) if word == "WAV" else word for word in arguments]
    command = [sys.executable, "-X", "importtime", "-m", "fxplugins", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "typer" in loaded
    assert loaded & (SLOW_LIBRARIES | also_absent) == set()


def test_bundled_models_total_under_25_megabytes():
    assert 1e6 < sum(path.stat().st_size for path in (ROOT / "models/fxmodels").rglob("*.npz")) < 25e6


def test_every_bundled_plugin_loads():
    assert fxplugins.Registry().failures == []
    assert run_command("--version").stdout == f"fxplugins {fxplugins.__version__}\n"
