"""DOT, the language of Graphviz. It is written, and not read: it holds the graph without the probabilities."""

from html import escape

from bnlab.formats.record import Record
from bnlab.formats.spelling import identifiers, printable


def write(record: Record) -> str:
    """The text of a DOT file. A reversible edge has a hollow head, as in bnlab's own pictures."""
    names = [node.name for node in record.nodes]
    texts = identifiers(names, lambda text: text.isprintable() and "\\" not in text)
    ids = dict(zip(names, map(_quoted, texts), strict=True))
    reversible = set(record.reversible)
    lines = ["digraph network {", "  node [shape=box, style=rounded];"]
    for name in names:
        label = escape(printable(record.labels.get(name, name)), quote=False)  # Graphviz reads &amp; as HTML does
        lines.append(f"  {ids[name]} [label={_quoted(label)}];")
    for node in record.nodes:
        for parent in node.parents:
            style = " [arrowhead=empty]" if (parent, node.name) in reversible else ""
            lines.append(f"  {ids[parent]} -> {ids[node.name]}{style};")
    return "\n".join([*lines, "}", ""])


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
