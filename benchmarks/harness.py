"""What the benchmarks share: timing, peers that may be absent, and inputs."""

import functools
import importlib.util
import platform
import statistics
import time
from pathlib import Path

import numpy as np
import pandas as pd

from bnlab.evolution.parallel import count_cores


def timed(job):
    """The seconds that a call takes by the wall clock, and its answer."""
    started = time.perf_counter()
    answer = job()
    return time.perf_counter() - started, answer


def median_time(job, repeats=5, budget=3.0):
    """The median seconds of several calls, or of fewer if they use up the budget."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        times.append(timed(job)[0])
    return statistics.median(times)


@functools.cache
def peer(module):
    """A peer's module; or None, with a word, if it is not installed."""
    try:
        return importlib.import_module(module)
    except ImportError:
        print(f"{module} is not installed, so it is skipped.")
        return None


def example_network(name):
    """A network of the bnlearn repository, also one too large to ship, from the copy that pgmpy installs."""
    import bnlab

    folder = Path(importlib.util.find_spec("pgmpy").origin).parent / "utils" / "example_models"
    return bnlab.read_network(folder / f"{name}.bif.gz")


def show(rows, title):
    """Print a list of dicts as a table, under the hardware that it was measured on."""
    print(f"\n{title} ({count_cores()} cores, {platform.machine()}, Python {platform.python_version()})")
    print(pd.DataFrame(rows).to_string(index=False, float_format=lambda number: f"{number:,.4g}"), flush=True)


def shuffled_sample(name, rows, seed=0):
    """Rows of an example network, with the columns shuffled so that their order gives nothing away."""
    table = example_network(name).sample(rows, seed=seed)
    return table[np.random.default_rng(seed).permutation(table.columns)]


def random_network(n_variables, rng, states=(2, 4), most_parents=3):
    """A network that nothing can have been tuned to. Parents come from the twelve before, so inference stays exact."""
    from bnlab.data.variable import Variable
    from bnlab.network.model import Network

    sizes = rng.integers(*states, n_variables, endpoint=True)
    parents = [
        rng.permutation(range(max(child - 12, 0), child))[: rng.integers(1, most_parents + 1)].astype(int)
        for child in range(n_variables)
    ]
    nodes = [Variable(f"v{k}", tuple(f"state{state}" for state in range(size))) for k, size in enumerate(sizes)]
    tables = [rng.dirichlet([0.5] * size, sizes[own]) for size, own in zip(sizes, parents, strict=True)]
    return Network(nodes, parents, tables)
