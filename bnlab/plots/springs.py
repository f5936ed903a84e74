"""A layout for a dense graph, whose layers would not fit a page: links pull like springs, so that clusters show."""

import math
from functools import lru_cache

import networkx
import numpy as np

from bnlab.plots.layout import MARGIN, PAGE, Layout, NodePair
from bnlab.plots.shapes import Point

CLEARANCE = 46  # pixels between two boxes: room for the heads of the edges, and for a label
SPARSENESS = 1.7  # the least area of the picture, over that of the boxes with their clearance
PUSHES = 200  # rounds of pushing boxes apart, at most
BENDS = (0, 0.12, -0.12, 0.25, -0.25, 0.4, -0.4)  # how far a curve's control point is off its line, for its length
STEPS = np.linspace(0, 1, 81)  # along a curve
LABEL_STEPS = (40, 32, 48, 24, 56, 16, 64)  # where a label is tried, from the middle outwards


@lru_cache(maxsize=16)
def arrange_freely(sizes: tuple[Point, ...], links: tuple[NodePair, ...], pulls: tuple[float, ...]) -> Layout:
    """A layout in which each route is a curve of three points: its start, its control point and its end.

    >>> layout = arrange_freely(((40, 20),) * 3, ((0, 1), (1, 2), (0, 2)), (1, 1, 1))
    >>> len(layout.route(0, 1)), layout.scale()
    (3, 1)
    """
    halves = np.array(sizes) / 2
    area = np.prod(2 * halves + CLEARANCE, axis=1).sum()
    extent = np.array(PAGE) * max(math.sqrt(SPARSENESS * area / math.prod(PAGE)), 0.9)
    places = _spring_places(len(sizes), links, pulls)
    places = (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9)
    centres = _pushed_apart(places * (extent - 2 * halves.max(axis=0)), halves + CLEARANCE / 2)
    centres = (centres - (centres - halves).min(axis=0) + MARGIN).round()
    corner = (centres + halves).max(axis=0) + MARGIN
    routes = {link: _clearest_route(link, centres, halves, corner) for link in links}
    return Layout(dict(enumerate(map(tuple, centres.tolist()))), routes, tuple(corner.tolist()), is_free=True)


def label_places(layout: Layout, sizes: list[Point], labels: dict[NodePair, Point]) -> dict[NodePair, Point]:
    """For labels of these sizes, the place on each one's curve where it covers least of the boxes and other labels."""
    centres = np.array(list(layout.centres.values()))
    halves = np.array(sizes) / 2
    places = {}
    for link, size in labels.items():
        tried = _points_on(np.array(layout.route(*link)))[list(LABEL_STEPS)]
        overlaps = np.maximum(halves + np.divide(size, 2) - abs(tried[:, None] - centres), 0)
        best = tried[overlaps.prod(axis=2).sum(axis=1).argmin()]
        places[link] = tuple(best.round().tolist())
        centres = np.vstack([centres, best])
        halves = np.vstack([halves, np.divide(size, 2)])
    return places


def _spring_places(n_nodes: int, links: tuple[NodePair, ...], pulls: tuple[float, ...]) -> np.ndarray:
    """Kamada and Kawai's layout, in which a link that pulls harder is shorter."""
    graph = networkx.empty_graph(n_nodes)
    strongest = max(pulls) or 1
    for (a, b), pull in zip(links, pulls, strict=True):
        graph.add_edge(a, b, length=max(pull / strongest, 0.05) ** -0.75)
    distances = networkx.floyd_warshall_numpy(graph, weight="length")
    distances = np.minimum(distances, distances[np.isfinite(distances)].max())  # so that a loose part stays near
    by_node = {node: dict(enumerate(row)) for node, row in enumerate(distances)}
    return np.array(list(networkx.kamada_kawai_layout(graph, by_node).values()))


def _pushed_apart(centres: np.ndarray, halves: np.ndarray) -> np.ndarray:
    """Boxes that overlap move apart, along the axis on which they overlap less."""
    numbers = np.arange(len(centres))
    tie_break = 1e-6 * (numbers[:, None] - numbers)[:, :, None]
    for _ in range(PUSHES):
        offsets = centres[:, None] - centres + tie_break  # [box, other box, axis]
        overlaps = halves[:, None] + halves - abs(offsets)
        collide = (overlaps > 1).all(axis=2) & (numbers[:, None] != numbers)
        if not collide.any():
            break
        is_pushed = collide[:, :, None] & (overlaps == overlaps.min(axis=2, keepdims=True))
        centres = centres + (np.sign(offsets) * overlaps / 2 * is_pushed).sum(axis=1)
    return centres


def _clearest_route(link: NodePair, centres: np.ndarray, halves: np.ndarray, corner: np.ndarray) -> list[Point]:
    """The least bent curve between two boxes that passes under as few others as it can, and stays in the picture."""
    start, end = centres[list(link)]
    across = (end - start)[::-1] * (1, -1)
    others = np.delete(np.arange(len(centres)), link)

    def route(bend: float) -> np.ndarray:
        control = (start + end) / 2 + bend * across
        borders = [_border(centres[node], halves[node], control) for node in link]
        return np.array([borders[0], np.mean(borders, axis=0) + bend * across, borders[1]])

    def hidden(route: np.ndarray) -> int:
        points = _points_on(route)
        is_under = (abs(points[:, None] - centres[others]) < halves[others] + 5).all(axis=2).any(axis=1)
        is_outside = ((points < 0) | (points > corner)).any(axis=1)
        return int((is_under | is_outside).sum())

    return list(map(tuple, min(map(route, BENDS), key=hidden).round(1).tolist()))


def _border(centre: np.ndarray, half: np.ndarray, towards: np.ndarray) -> np.ndarray:
    """Where the line from the centre of a box towards a point leaves the box."""
    direction = towards - centre
    return centre + direction / max(abs(direction / half).max(), 1e-9)


def _points_on(route: np.ndarray) -> np.ndarray:
    """Points along a quadratic Bézier curve."""
    return np.column_stack([(1 - STEPS) ** 2, 2 * STEPS * (1 - STEPS), STEPS**2]) @ route
