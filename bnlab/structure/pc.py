"""Opens the results of "pc" that were pickled before release 0.3. The algorithm is in learners/pc.py."""

from typing import Any

import numpy as np

from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import structure_of
from bnlab.structure.learners import orientation
from bnlab.structure.learners.pc import unshielded_triples


class StoredSkeleton:
    """A step of such a result. NumPy reads it as the structure that it stood for."""

    constraints: Constraints
    sizes: np.ndarray
    adjacent: np.ndarray
    p_values: np.ndarray  # 0 for a pair that was never tested
    separating_sets: dict[tuple[int, int], list[int]]  # the first that was found, unless it was empty

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if hasattr(self, "structure"):  # it was oriented before it was stored
            return np.array(self.structure, dtype)
        no_strengths = np.zeros(len(self.sizes))
        skeleton = orientation.Skeleton(self.constraints, self.sizes, self.adjacent, self.p_values, no_strengths)
        v_structures = [
            (a, c, b)
            for (a, b), middles in unshielded_triples(skeleton.neighbours()).items()
            for c in middles
            if self.p_values[a, b] > 0 and c not in self.separating_sets.get((a, b), ())
        ]
        return np.array(structure_of(orientation.orient(skeleton, v_structures)), dtype)


Skeleton = StoredSkeleton  # the name in those pickles
