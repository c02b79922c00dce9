"""Renders the pages from `templates/` and `static/`.

A page has a template, and a directory of the same name in `static/` beside `shared/`. Its JavaScript modules
import one another as `DIRECTORY/FILE.js`, which an import map resolves, so there is no build step.
"""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2

from fxplugins.times import format_time

_SHARED_DIRECTORY = "shared"


@cache
def read_assets(page: str, suffix: str) -> dict[str, str]:
    """Return the text of the shared files and the page's own that end in `suffix`, by `DIRECTORY/FILE`."""
    return {
        f"{directory}/{asset.name}": asset.read_text("utf-8")
        for directory in (_SHARED_DIRECTORY, page)
        for asset in sorted((files("fxplugins.web") / "static" / directory).iterdir(), key=str)
        if asset.name.endswith(suffix)
    }


def render_page(
    page: str, data: dict[str, Any], get_module_url: Callable[[str], str], *, nonce: str = "", **variables: Any
) -> str:
    """Return the page's HTML. Its scripts receive `data`, and its template `variables`."""
    return (
        _create_environment()
        .get_template(f"{page}.html")
        .render(
            page=page,
            data=data,
            nonce=nonce,
            style="\n".join(read_assets(page, ".css").values()),
            modules={name: get_module_url(name) for name in read_assets(page, ".js")},
            **variables,
        )
    )


@cache
def _create_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fxplugins.web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["format_whole_seconds"] = lambda seconds: format_time(int(seconds)).removesuffix(".0")
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
