from itertools import combinations, pairwise

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

import bnlab
from bnlab.plots.layout import PAGE, arrange

LONE_NODES_FIRST = ((60, 28),) * 8, ((4, 5), (5, 6), (6, 7), (4, 7), (4, 6)), False


@st.composite
def graphs(draw):
    """Boxes and links, with cycles, links both ways and lone nodes among them."""
    sizes = draw(st.lists(st.tuples(st.integers(44, 200), st.integers(20, 120)), min_size=2, max_size=18))
    pairs = [(a, b) for a in range(len(sizes)) for b in range(len(sizes)) if a != b]
    return tuple(sizes), tuple(draw(st.lists(st.sampled_from(pairs), max_size=35))), draw(st.booleans())


def depth_inside(point, centre, size):
    """How far a point is within a box: 0 on its border, and negative outside."""
    return min(size[i] / 2 - abs(point[i] - centre[i]) for i in (0, 1))


def count_crossings(layout):
    routes = [[point[:: -1 if layout.sideways else 1] for point in route] for route in layout.routes.values()]
    bends = [(route[i], route[i + 1]) for route in routes for i in range(1, len(route) - 1, 2)]
    return sum(abs(a[1] - c[1]) < 1 and (a[0] - c[0]) * (b[0] - d[0]) < 0 for (a, b), (c, d) in combinations(bends, 2))


@given(graphs())
@example(LONE_NODES_FIRST)
def test_boxes_lie_apart_and_within_the_picture(graph):
    sizes, layout = graph[0], arrange(*graph)
    assert set(layout.centres) == set(range(len(sizes)))
    for a, b in combinations(layout.centres, 2):
        both = [sizes[a][i] + sizes[b][i] for i in (0, 1)]
        assert depth_inside(layout.centres[a], layout.centres[b], both) < -5
    for node, centre in layout.centres.items():
        assert all(sizes[node][i] / 2 <= centre[i] <= layout.size[i] - sizes[node][i] / 2 for i in (0, 1))


@given(graphs())
@example(LONE_NODES_FIRST)
def test_a_route_joins_the_borders_of_its_ends_and_enters_no_box(graph):
    (sizes, links, _), layout = graph, arrange(*graph)
    for a, b in links:
        route = layout.route(a, b)
        assert abs(depth_inside(route[0], layout.centres[a], sizes[a])) < 0.01
        assert abs(depth_inside(route[-1], layout.centres[b], sizes[b])) < 0.01
        middles = [((x0 + x1) / 2, (y0 + y1) / 2) for (x0, y0), (x1, y1) in pairwise(route)]
        assert all(depth_inside(p, layout.centres[n], sizes[n]) < 0.01 for p in route + middles for n in layout.centres)


def test_graphs_of_several_parts_are_laid_out_whole():
    rng = np.random.default_rng(1)
    for n in rng.integers(10, 36, 60).tolist():
        links = tuple((a, b) for a, b in rng.integers(0, n, (n, 2)).tolist() if a != b)
        layout = arrange(((60, 28),) * n, links)
        assert len(set(layout.centres.values())) == n
        assert set(map(frozenset, layout.routes)) == set(map(frozenset, links))


def test_alarm_fits_a_page_at_full_size_with_parents_on_top_and_few_crossings():
    alarm = bnlab.datasets.network("alarm")
    layout = alarm.plot().layout
    assert all(
        layout.centres[alarm.variables.index(a)][1] < layout.centres[alarm.variables.index(b)][1]
        for a, b in alarm.edges
    )
    assert layout.size[0] <= PAGE[0]
    assert layout.size[1] <= PAGE[1]
    assert not layout.sideways
    assert count_crossings(layout) <= 12


def test_a_wide_star_is_turned_sideways():
    assert arrange(((100, 28),) * 21, tuple((0, leaf) for leaf in range(1, 21))).sideways


def test_chains_that_need_not_cross_do_not(chain_edges):
    pairs = ["bd", "ed", "sb", "sl", "le", "te"]
    edges = chain_edges(*[(*pair, state, "rule") for pair in pairs for state in (0, 1)], ("a", "t", 0, "cause"))
    layout = bnlab.plots.chain_graph("d", edges, states=dict.fromkeys("abelst", (0, 1))).layout
    assert layout.sideways
    assert count_crossings(layout) == 0
