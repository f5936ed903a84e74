"""XDSL, the format of GeNIe and SMILE. Deterministic and noisy-MAX nodes are read into plain CPTs."""

import re
from collections.abc import Iterator
from html import escape
from xml.etree.ElementTree import Element

import numpy as np

from bnlab.errors import InputError, check_choice
from bnlab.files import place
from bnlab.formats.builder import Builder, deterministic, not_discrete, numbers
from bnlab.formats.record import Record
from bnlab.formats.spelling import PROPERTY, Spelled, positions, spell
from bnlab.formats.xml_tree import DECLARATION, only_text, parse_xml, texts

XDSL_ID = re.compile(r"[A-Za-z]\w*", re.ASCII)
ORDER_PROPERTY = f"{PROPERTY}_order"  # a property of the network: SMILE needs parents first, and this keeps our order
UTILITIES = ("utility", "mau", "maux")  # the last two combine other utilities, by weights or by an expression
LAST_KNOWN_AGRUM = (3, 3)
NODE_LOOK = '    <interior color="ffffff" /><outline color="000000" /><font color="000000" name="Arial" size="8" />'


def read(data: bytes) -> Record:
    """The network in an XDSL file."""
    root = parse_xml(data, ("smile",))
    builder = Builder()
    ranks = {name: rank for rank, name in enumerate(_property(root, ORDER_PROPERTY).split())}
    labels = {node.get("id"): node.findtext("name", "") for node in root.findall("extensions/genie//node")}
    nodes = sorted(root.findall("nodes/*"), key=lambda node: ranks.get(node.get("id", ""), len(ranks)))
    builder.left_out = {node.get("id"): "utility" for node in nodes if node.tag in UTILITIES}
    nodes = [node for node in nodes if node.tag not in UTILITIES]
    for node in nodes:
        name = node.get("id", "")
        states = [state.get("id", "") for state in node.findall("state")]
        if node.tag not in CPT_READERS or node.get("dynamic"):
            raise not_discrete(name, "temporal" if node.get("dynamic") else node.tag)
        if not name or not all(states):
            raise InputError(f"Node {name!r} or one of its states has no id. Name them in GeNIe.")
        builder.declare(name, states, _property(node, PROPERTY), labels.get(name, ""))
    genie = root.find("extensions/genie")
    writer = "" if genie is None else genie.get("app", "")
    for node in nodes:
        name = node.attrib["id"]
        with place(f"Node {name!r}"):
            parents = _parents(node, writer)
            builder.define(name, parents, CPT_READERS[node.tag](node, builder.shape(name, parents)))
    return builder.record()


def _property(element: Element, name: str) -> str:
    return next((found.text or "" for found in element.iter("property") if found.get("id") == name), "")


def _parents(node: Element, writer: str) -> list[str]:
    """The parents, from the one that varies slowest in the table. aGrUM lists them the other way round."""
    parents = " ".join(texts(node, "parents")).split()
    if len(parents) < 2 or not writer.startswith("aGrUM"):
        return parents
    version = tuple(map(int, re.findall(r"\d{1,9}", writer)[:2]))
    if version > LAST_KNOWN_AGRUM:
        raise InputError(
            f"{writer:.40} wrote it. Earlier versions list parents in the wrong order, and this one may. "
            "Save the network as .bif there."
        )
    return parents[::-1]


def _plain(node: Element, shape: tuple[int, ...]) -> np.ndarray:
    return numbers(only_text(node, "probabilities"), shape)


def _deterministic(node: Element, shape: tuple[int, ...]) -> np.ndarray:
    codes = {state.get("id"): code for code, state in enumerate(node.findall("state"))}
    results = only_text(node, "resultingstates").split()
    return deterministic([codes[check_choice("state", state, codes)] for state in results], shape)


def _noisy_max(node: Element, shape: tuple[int, ...]) -> np.ndarray:
    """The CPT of a node that takes the strongest of the effects that its parents and a leak have independently.

    Its states run from the strongest to the weakest. `parameters` has a distribution for each state of each parent, in
    the order of that parent's `strengths`, and then one for the leak.
    """
    *sizes, n_states = shape
    effects = numbers(only_text(node, "parameters"), (sum(sizes) + 1, n_states))
    if np.abs(effects.clip(max=2).sum(axis=1) - 1).max() > 0.01:
        raise InputError("Each distribution in its parameters must sum to 1.")
    at_most = np.cumsum(effects[:, ::-1], axis=1)  # P(the effect is no stronger than a state), from the weakest up
    at_most /= at_most[:, -1:]
    strengths = " ".join(texts(node, "strengths")).split()
    joint = at_most[-1]
    start = 0
    for size in sizes:
        order = strengths[start : start + size]
        if sorted(order) != sorted(map(str, range(size))):
            raise InputError("Its strengths must list the position of each state of each parent once.")
        joint = joint[..., np.newaxis, :] * at_most[start + np.argsort(np.array(order, int))]
        start += size
    return np.diff(joint, prepend=0)[..., ::-1]


CPT_READERS = {"cpt": _plain, "deterministic": _deterministic, "noisymax": _noisy_max}


def write(record: Record) -> str:
    """The text of an XDSL file."""
    spelled = spell(record, XDSL_ID.fullmatch, XDSL_ID.fullmatch, str.isprintable)
    by_name = {node.name: node for node in spelled}
    places = positions(spelled)
    lines = [DECLARATION, '<smile version="1.0" id="unknown">']
    lines += [f'<properties><property id="{ORDER_PROPERTY}">{" ".join(by_name)}</property></properties>', "<nodes>"]
    for name in places:
        lines += _cpt(by_name[name])
    lines += ["</nodes>", "<extensions>", '<genie version="1.0" app="bnlab" name="unknown">']
    for name, (x, y) in places.items():
        lines += [f'  <node id="{name}">', f"    <name>{escape(by_name[name].label, quote=False)}</name>", NODE_LOOK]
        lines += [f"    <position>{x} {y} {x + 100} {y + 50}</position>", "  </node>"]
    return "\n".join([*lines, "</genie>", "</extensions>", "</smile>", ""])


def _cpt(node: Spelled) -> Iterator[str]:
    """Identifiers and notes hold nothing that needs escaping."""
    yield f'  <cpt id="{node.name}">'
    yield from (f'    <state id="{state}" />' for state in node.states)
    if node.parents:
        yield f"    <parents>{' '.join(node.parents)}</parents>"
    yield f"    <probabilities>{' '.join(node.rows())}</probabilities>"
    if node.note:
        yield f'    <property id="{PROPERTY}">{node.note}</property>'
    yield "  </cpt>"
