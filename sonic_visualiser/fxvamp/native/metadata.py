"""The category file, which sets the plugins' menu path in a host, and the RDF, which sets how outputs are drawn."""

import json
from collections.abc import Iterator, Sequence

from fxplugins import replace_control_characters
from fxvamp.descriptor import LIBRARY, Descriptor, Parameter
from fxvamp.native.manifest import LICENCE, MAKER, PLUGIN_VERSION
from fxvamp.outputs import Output

CATEGORY = "Classification > Sound Events"
# Sonic Visualiser cannot run the transforms unless `doap` is declared, though nothing here uses it.
_PREFIXES = {
    "": "#",
    "af": "http://purl.org/ontology/af/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "doap": "http://usefulinc.com/ns/doap#",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "owl": "http://www.w3.org/2002/07/owl#",
    "vamp": "http://purl.org/ontology/vamp/",
}
_COMPUTED_TYPES = {
    "regions": "vamp:computes_event_type af:StructuralSegment",
    "instants": "vamp:computes_event_type af:Onset",
    "curve": "vamp:computes_signal_type af:Signal",
}


def render_categories(plugins: Sequence[Descriptor]) -> str:
    return "".join(f"vamp:{LIBRARY}:{plugin.pack}::{CATEGORY}\n" for plugin in plugins)


def _quote_literal(text: str) -> str:
    # JSON string escapes are valid in Turtle.
    return json.dumps(replace_control_characters(text), ensure_ascii=False)


def _render_subject(node: str, rdf_class: str, identifier: str, title: str, description: str, *statements: str) -> str:
    names = f"vamp:identifier {_quote_literal(identifier)}", f"dc:title {_quote_literal(title)}"
    return (
        " ;\n    ".join(
            [f"{node} a vamp:{rdf_class}", *names, f"dc:description {_quote_literal(description)}", *statements]
        )
        + " .\n"
    )


def _render_parameter(node: str, parameter: Parameter) -> str:
    return _render_subject(
        node,
        "Parameter",
        parameter.identifier,
        parameter.name,
        parameter.description,
        f"vamp:unit {_quote_literal(parameter.unit)}",
        f"vamp:min_value {parameter.minimum}",
        f"vamp:max_value {parameter.maximum}",
        f"vamp:default_value {parameter.default}",
    )


def _render_output(node: str, output: Output) -> str:
    return _render_subject(
        node,
        "DenseOutput" if output.step else "SparseOutput",
        output.identifier,
        output.name,
        output.description,
        f"vamp:unit {_quote_literal(output.unit)}",
        'vamp:fixed_bin_count "true"',
        f"vamp:bin_count {len(output.bin_names)}",
        f"vamp:bin_names ({' '.join(map(_quote_literal, output.bin_names))})",
        f"vamp:sample_type vamp:{output.sample_type}",
        _COMPUTED_TYPES[output.shape],
    )


def _render_plugin(node: str, plugin: Descriptor) -> Iterator[str]:
    parameters = {f"{node}_param_{item.identifier}": item for item in plugin.parameters}
    outputs = {f"{node}_output_{item.identifier}": item for item in plugin.outputs}
    yield _render_subject(
        node,
        "Plugin",
        plugin.pack,
        plugin.name,
        plugin.description,
        f"vamp:name {_quote_literal(plugin.name)}",
        "foaf:maker :maker",
        f"dc:rights {_quote_literal(LICENCE)}",
        f'owl:versionInfo "{PLUGIN_VERSION}"',
        "vamp:vamp_API_version vamp:api_version_2",
        "vamp:input_domain vamp:TimeDomain",
        f"vamp:parameter {', '.join(parameters)}",
        f"vamp:output {', '.join(outputs)}",
    )
    yield from map(_render_parameter, parameters, parameters.values(), strict=True)
    yield from map(_render_output, outputs, outputs.values(), strict=True)


def render_rdf(plugins: Sequence[Descriptor]) -> str:
    """Describe the library in Turtle."""
    nodes = {f":plugin_{plugin.pack}": plugin for plugin in plugins}
    description = "Sound events in long recordings"
    plugin_statements = (f"vamp:available_plugin {node}" for node in nodes)
    parts = [
        "".join(f"@prefix {prefix}: <{namespace}> .\n" for prefix, namespace in _PREFIXES.items()),
        f":maker foaf:name {_quote_literal(MAKER)} .\n",
        _render_subject(
            ":library", "PluginLibrary", LIBRARY, LIBRARY, description, "foaf:maker :maker", *plugin_statements
        ),
        *(part for node, plugin in nodes.items() for part in _render_plugin(node, plugin)),
    ]
    return "\n".join(parts)
