"""The plain record of a network, which every format reads into and writes from.

A pickled network holds the names of these two classes and the order of their fields. So a new field comes last, and has
a default.
"""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np


class Node(NamedTuple):
    name: Hashable
    states: tuple[Any, ...]
    parents: tuple[Hashable, ...]
    table: np.ndarray  # an axis for each parent, in order, then one for the node's own states
    cuts: tuple[Any, ...] = ()  # the numbers or Timestamps between its states, if they are intervals
    ordered: bool = False  # whether its states rise
    means: tuple[float, ...] = ()  # of the cases in each interval; of dates, in the units of `magnitudes`


class Record(NamedTuple):
    nodes: tuple[Node, ...]
    reversible: tuple[tuple[Hashable, Hashable], ...] = ()
    n_cases: float | None = None  # that the network was fitted to
    labels: Mapping[Any, str] = {}  # the text to show for a variable, by its name
