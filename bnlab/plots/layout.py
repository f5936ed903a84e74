"""Where nodes and edges go. fast-sugiyama puts the nodes in layers, in an order with few crossings; here they get room.

The work is done with layers running down the page: x is along a layer, and y is from layer to layer.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, pairwise
from math import fsum  # unlike sum, the same in every version of Python
from typing import Any, NamedTuple

import networkx
import numpy as np
from fast_sugiyama import from_edges
from scipy.optimize import isotonic_regression

from bnlab.plots.shapes import Point

PAGE = (880, 820)  # the pixels that a notebook shows at once
MARGIN = 12
NODE_GAP = 14
LAYER_GAP = 30
PORT_GAP = 15
PART_GAP = 26
LAYOUT_SWEEPS = 24  # down and up the layers, after which the nodes hardly move
FEW_LINKS = 120  # up to which trying several orders takes too little time to notice

NodePair = tuple[int, int]


class Layout(NamedTuple):
    centres: dict[int, Point]
    routes: dict[NodePair, list[Point]]  # straight through a layer, a bend to the next, and so on
    size: Point
    sideways: bool = False
    is_free: bool = False  # whether it has no layers: see springs.py

    def route(self, a: int, b: int) -> list[Point]:
        """The points from one node to another, whichever of them is on top."""
        return self.routes.get((a, b)) or self.routes[b, a][::-1]

    def scale(self) -> float:
        """How far it must shrink to fit the page."""
        return min(1, PAGE[0] / self.size[0], PAGE[1] / self.size[1])


class Component(NamedTuple):
    """A connected part of a graph. A link that skips layers has a negative node in each, which keeps a lane free."""

    layers: list[list[int]]
    chains: list[list[int]]  # the nodes of each link, from the top down

    def steps(self) -> list[NodePair]:
        return [step for chain in self.chains for step in pairwise(chain)]

    def crossings(self) -> int:
        place = {node: (depth, i) for depth, layer in enumerate(self.layers) for i, node in enumerate(layer)}
        between = defaultdict(list)
        for upper, lower in self.steps():
            between[place[upper][0]].append((place[upper][1], place[lower][1]))
        return sum((a - c) * (b - d) < 0 for steps in between.values() for (a, b), (c, d) in combinations(steps, 2))


@lru_cache(maxsize=16)
def arrange(sizes: tuple[Point, ...], links: tuple[NodePair, ...], sideways: bool = False) -> Layout:
    """A layout for boxes of these sizes. It is turned the other way if it fits the page much better so.

    >>> arrange(((40, 20), (40, 20)), ((0, 1),)).centres
    {0: (32.0, 22.0), 1: (32.0, 72.0)}
    """
    graph = networkx.empty_graph(len(sizes))
    graph.add_edges_from(links)
    groups = sorted(map(sorted, networkx.connected_components(graph)), key=len, reverse=True)
    parts = [_untangle(nodes, links) for nodes in groups]
    wanted = _pack([_place(part, sizes, sideways) for part in parts], sideways)
    turned = _pack([_place(part, sizes, not sideways) for part in parts], not sideways)
    return turned if turned.scale() > 1.25 * wanted.scale() else wanted


def _untangle(nodes: list[int], links: Sequence[NodePair]) -> Component:
    """Connected nodes in layers. fast-sugiyama finds a local optimum, so a small part gets its links in several orders.

    It gets one part at a time, numbered from 0: otherwise the numbers of its lanes can be those of other nodes.
    """
    if len(nodes) == 1:
        return Component([nodes], [])
    number = {node: i for i, node in enumerate(nodes)}
    pairs = list({frozenset((a, b)): (number[a], number[b]) for a, b in links if a in number}.values())
    orders = [pairs, pairs[::-1], sorted(pairs), sorted(pairs, key=lambda pair: pair[::-1], reverse=True)]
    if len(pairs) > FEW_LINKS:
        orders = orders[:1]
    return min((_layered(nodes, order) for order in orders), key=Component.crossings)


def _layered(nodes: list[int], pairs: list[NodePair]) -> Component:
    found: Any = from_edges(pairs)
    [(positions, _, _, steps)] = found
    name = {node: nodes[node] if node < len(nodes) else -node for node, _ in positions}
    level = {node: y for node, (_, y) in positions}
    layers = defaultdict(list)
    below = defaultdict(list)
    for node, (_, y) in sorted(positions, key=lambda item: (-item[1][1], -item[1][0], item[0])):
        layers[y].append(name[node])
    for step in steps:
        upper, lower = sorted(step, key=level.__getitem__, reverse=True)
        below[name[upper]].append(name[lower])
    chains = [[node, lower] for node in nodes for lower in sorted(below[node])]
    for chain in chains:
        while chain[-1] < 0:
            chain.append(below[chain[-1]][0])
    return Component(list(layers.values()), chains)


def _place(part: Component, sizes: tuple[Point, ...], sideways: bool) -> Layout:
    """The layout of one part, with its top left at the origin."""

    def turn(point: Point) -> Point:
        return (point[1], point[0]) if sideways else point

    size = {node: turn(sizes[node]) if node >= 0 else (0, 0) for layer in part.layers for node in layer}
    steps = part.steps()
    room = {node: size[node][0] + NODE_GAP for node in size}
    x = _spread(part.layers, steps, room)
    _straighten(part, x, room)
    left = min(x[node] - size[node][0] / 2 for node in x)
    x = {node: x[node] - left for node in x}
    reach: dict[int, float] = defaultdict(float)
    for upper, lower in steps:
        reach[upper] = max(reach[upper], abs(x[upper] - x[lower]))
    y = {}
    half = {}
    bottom = 0.0
    slope = 0.25 if sideways else 0.08  # long bends need room, and a page has more of it across than down
    for layer in part.layers:
        depth = max(size[node][1] for node in layer)
        for node in layer:
            y[node] = bottom + depth / 2
            half[node] = depth / 2
        bottom += depth + LAYER_GAP + min(slope * max(reach[node] for node in layer), 90)
    port = _ports(steps, x, size)

    def end(node: int, other: int, side: int) -> list[Point]:
        return [(port[node, other], y[node] + side * depth) for depth in (size[node][1] / 2, half[node])][::side]

    routes = {}
    for first, *lanes, last in part.chains:
        middle = [(x[node], y[node] + side * half[node]) for node in lanes for side in (-1, 1)]
        points = end(first, [*lanes, last][0], 1) + middle + end(last, [first, *lanes][-1], -1)
        routes[first, last] = [turn(point) for point in points]
    extent = max(x[node] + size[node][0] / 2 for node in x), bottom - LAYER_GAP
    return Layout({node: turn((x[node], y[node])) for node in x if node >= 0}, routes, turn(extent))


def _spread(layers: list[list[int]], steps: list[NodePair], room: dict[int, float]) -> dict[int, float]:
    """The x of each node: near its neighbours, in its layer's order, and within the page if the widest layer is."""
    pulls = defaultdict(list)
    for a, b in steps:
        weight = 6 if a < 0 and b < 0 else 1  # keeps lanes straight
        pulls[a].append((b, weight))
        pulls[b].append((a, weight))
    span = max(PAGE[0] - 2 * MARGIN, *(sum(room[node] for node in layer) for layer in layers))
    x = dict.fromkeys(room, span / 2)
    for layer in (layers + layers[::-1]) * (LAYOUT_SWEEPS if steps else 0):
        weights = [sum(weight for _, weight in pulls[node]) for node in layer]
        sums = [fsum(x[other] * weight for other, weight in pulls[node]) for node in layer]
        wishes = [total / weight for total, weight in zip(sums, weights, strict=True)]
        x.update(zip(layer, _queue(wishes, weights, [room[node] for node in layer], span), strict=True))
    return x


def _queue(wishes: list[float], weights: list[int], rooms: list[float], span: float) -> list[float]:
    """The centres nearest to the wishes within a span, in order and without overlap.

    Each is its place in a tight queue plus a shift, and the shifts must not fall: that is isotonic regression.
    """
    tight = np.cumsum(rooms) - np.divide(rooms, 2)
    shifts = isotonic_regression(wishes - tight, weights=weights).x
    return (tight + shifts.clip(0, max(span - sum(rooms), 0))).round(3).tolist()


def _straighten(part: Component, x: dict[int, float], room: dict[int, float]) -> None:
    """Put all the lanes of a link in line, where the nodes beside them leave room for that."""
    pairs = [pair for layer in part.layers for pair in pairwise(layer)]
    before = {b: a for a, b in pairs}
    after = dict(pairs)
    for first, *lanes, _ in part.chains * 2:
        lows = [x[before[lane]] + (room[before[lane]] + room[lane]) / 2 for lane in lanes if lane in before]
        highs = [x[after[lane]] - (room[after[lane]] + room[lane]) / 2 for lane in lanes if lane in after]
        line = min([max([x[first], *lows]), *highs])
        if line >= max(lows, default=line) - 0.01:
            x.update(dict.fromkeys(lanes, line))


def _ports(steps: list[NodePair], x: dict[int, float], size: dict[int, Point]) -> dict[NodePair, float]:
    """For a node and a neighbour, the x at which their link meets the node: on that side, but clear of others."""
    ports: dict[NodePair, float] = {}
    fans = defaultdict(list)
    for upper, lower in steps:
        fans[upper, "below"].append(lower)
        fans[lower, "above"].append(upper)
    for (node, _), fan in fans.items():
        fan.sort(key=x.__getitem__)
        width = size[node][0]
        count = len(fan)
        span = min(max(width - 24, PORT_GAP * count), width)
        wishes = [(x[other] - x[node]) * width / (width + size[other][0] or 1) + span / 2 for other in fan]
        places = _queue(wishes, [1] * count, [min(PORT_GAP, span / count)] * count, span)
        ports |= {(node, other): x[node] - span / 2 + place for other, place in zip(fan, places, strict=True)}
    return ports


def _pack(parts: list[Layout], sideways: bool) -> Layout:
    """The parts in rows, like words on a page."""
    limit = max([PAGE[0] * 0.8, *(part.size[0] for part in parts)]) + MARGIN
    centres: dict[int, Point] = {}
    routes: dict[NodePair, list[Point]] = {}
    left = top = right = bottom = float(MARGIN)
    for part in parts:
        if left + part.size[0] > limit:
            left = MARGIN
            top = bottom + PART_GAP
        centres |= {node: (x + left, y + top) for node, (x, y) in part.centres.items()}
        routes |= {link: [(x + left, y + top) for x, y in route] for link, route in part.routes.items()}
        right = max(right, left + part.size[0])
        bottom = max(bottom, top + part.size[1])
        left += part.size[0] + PART_GAP
    return Layout(centres, routes, (right + MARGIN, bottom + MARGIN), sideways)
