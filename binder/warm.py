"""Compile every numba kernel, by using each part of bnlab once, and then run the lab in a real Jupyter kernel.

It fails if a kernel is left cold, or if a panel does not finish.
"""

import importlib
import pkgutil
import sys

import nbclient
import nbformat
from numba.core.caching import NullCache
from numba.core.dispatcher import Dispatcher

import bnlab
from bnlab.warming import use_everything

LAB = """
import bnlab

lab = bnlab.lab("titanic")
display(lab)
for panel in (lab.data, lab.learn, lab.query, lab.classify, lab.rules):
    panel.run()
    assert panel.result is not None and not panel.error and not panel.busy, f"{type(panel).__name__}: {panel.status}"
"""
PATIENCE = 600  # seconds. The lab needs a few, but a machine that builds images may be very busy.


def kernels() -> dict[str, Dispatcher]:
    """All that numba keeps on disk, by name."""
    modules = (importlib.import_module(found.name) for found in pkgutil.walk_packages(bnlab.__path__, "bnlab."))
    compiled = (value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher))
    return {f"{one.__module__}.{one.__name__}": one for one in compiled if not isinstance(one._cache, NullCache)}


def cold_kernels() -> list[str]:
    """The kernels that this process has neither compiled nor loaded."""
    return [name for name, kernel in kernels().items() if not kernel.signatures]


def run_the_lab() -> None:
    """Panels send messages from their threads, and only a real Jupyter kernel shows whether that works."""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(LAB)])
    nbclient.execute(notebook, kernel_name="python3", timeout=PATIENCE, startup_timeout=PATIENCE)


if __name__ == "__main__":
    use_everything()
    if cold := cold_kernels():
        sys.exit(f"These kernels are still cold. Use them in bnlab/warming.py: {', '.join(cold)}")
    run_the_lab()
    print(f"All {len(kernels())} kernels are compiled, and all five panels finish.")
