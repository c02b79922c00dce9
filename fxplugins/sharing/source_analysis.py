"""Finds the imports, data files and hub models of a `.py` plugin from its syntax tree."""

import ast
from collections.abc import Iterator
from pathlib import Path

from fxregistry.errors import PluginError

_PATH_FUNCTIONS = {"join", "joinpath", "with_name", "Path"}
_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}


def find_imports(plugin_path: Path) -> set[str]:
    """Return the top-level names of the modules that the plugin imports, at any depth, except optional imports."""
    return set(_iter_imports(_parse_file(plugin_path)))


def find_data_files(plugin_path: Path) -> list[Path]:
    """Return the files in or below the plugin's directory that it refers to by way of `__file__`.

    These are paths built from string literals, as in `Path(__file__).with_name("model.joblib")` or
    `HERE / "weights"`, and modules that it imports from its own directory.
    """
    tree = _parse_file(plugin_path)
    if not any(isinstance(node, ast.Name) and node.id == "__file__" for node in ast.walk(tree)):
        return []
    names = [*_iter_path_literals(tree, plugin_path.stem), *(f"{module}.py" for module in _iter_imports(tree))]
    relative_paths = [path for path in map(Path, names) if path.parts and not path.anchor and ".." not in path.parts]
    files = {file for path in relative_paths for file in list_files(plugin_path.parent / path)}
    return sorted(files - {plugin_path})


def find_hub_revisions(plugin_path: Path) -> list[str]:
    """Return the `revision` of each `HubModel` in the plugin, which is "" for a model from a local directory."""
    return [
        str(keyword.value.value)
        for node in ast.walk(_parse_file(plugin_path))
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("HubModel")
        for keyword in node.keywords
        if keyword.arg == "revision" and isinstance(keyword.value, ast.Constant)
    ]


def list_files(path: Path) -> list[Path]:
    """Return `path` if it is a file, and otherwise the files below it, except hidden ones and bytecode caches."""
    if path.is_file():
        return [path]
    return [
        file
        for file in path.rglob("*", recurse_symlinks=True)
        if file.is_file() and not any(part.startswith((".", "__pycache__")) for part in file.relative_to(path).parts)
    ]


def _parse_file(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes(), path)
    except SyntaxError as error:
        location = f"{path}, line {error.lineno}" if error.lineno else path
        raise PluginError(f"{location}: {error.msg}") from error


def _iter_imports(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Import(names=aliases):
            yield from (alias.name.partition(".")[0] for alias in aliases)
        case ast.ImportFrom(module=str(module), level=0):
            yield module.partition(".")[0]
        case ast.Try(handlers=handlers) if any(map(_catches_import_error, handlers)):
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _iter_imports(child)


def _catches_import_error(handler: ast.ExceptHandler) -> bool:
    names = (node.id for node in ast.walk(handler.type or ast.Pass()) if isinstance(node, ast.Name))
    return not _IMPORT_ERRORS.isdisjoint(names)


def _iter_path_literals(node: ast.AST, plugin_stem: str) -> Iterator[str]:
    """Yield the string literals of each path expression, joined by slashes."""
    if parts := _get_path_parts(node, plugin_stem):
        yield "/".join(parts)
    else:
        for child in ast.iter_child_nodes(node):
            yield from _iter_path_literals(child, plugin_stem)


def _get_path_parts(node: ast.AST, plugin_stem: str) -> list[str]:
    match node:
        case ast.BinOp(left=left, op=ast.Div(), right=ast.Constant(value=str(part))):
            return [*_get_path_parts(left, plugin_stem), part]
        case ast.Call(func=ast.Attribute(attr="with_suffix"), args=[ast.Constant(value=str(suffix))]):
            return [plugin_stem + suffix]
        case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name), args=arguments) if name in _PATH_FUNCTIONS:
            constants = (argument.value for argument in arguments if isinstance(argument, ast.Constant))
            return [value for value in constants if isinstance(value, str)]
    return []
