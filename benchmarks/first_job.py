"""How long the README's example takes in a new notebook, with no kernel compiled yet.

python benchmarks/first_job.py [--checkout FOLDER]

`--checkout` times another version of bnlab. Without it, the example is also timed without the second process.
"""

import argparse
import os
import tempfile
from pathlib import Path

from harness import show, timed
from jupyter_client.manager import start_new_kernel

EXAMPLE = """
import bnlab

table = bnlab.datasets.titanic()
result = bnlab.learn(table, outcome="survived")
display(result.plot())
network = result.network
display(network)
network.query("survived", {"sex": "male", "class": "2nd", "age": 4})
rules = bnlab.extract_rules(network, "survived")
rules.chains().save("chains.html")
display(bnlab.lab(table))
"""
COMPILED_HERE = """
import gc, numba
kernels = [found for found in gc.get_objects() if isinstance(found, numba.core.dispatcher.Dispatcher)]
print(*(kernel.__name__ for kernel in kernels if kernel.stats.cache_path and kernel.stats.cache_misses))
"""


def first_job(checkout, background):
    with tempfile.TemporaryDirectory() as folder:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        environment |= {"PYTHONPATH": str(checkout), "NUMBA_CACHE_DIR": folder, "BNLAB_BACKGROUND": str(background)}
        manager, client = start_new_kernel(env=environment, cwd=folder)
        messages = []
        try:
            seconds, reply = timed(lambda: client.execute_interactive(EXAMPLE, output_hook=lambda _: None))
            client.execute_interactive(COMPILED_HERE, output_hook=messages.append)
        finally:
            client.stop_channels()
            manager.shutdown_kernel()
    if reply["content"]["status"] != "ok":
        raise RuntimeError(reply["content"]["evalue"])
    compiled = "".join(message["content"].get("text", "") for message in messages).strip()
    return {"BNLAB_BACKGROUND": background, "s": seconds, "kernels that the notebook compiled": compiled}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkout", type=Path, help="a folder that holds another version's bnlab/")
    other = parser.parse_args().checkout
    checkout = (other or Path(__file__).parents[1]).resolve()
    show([first_job(checkout, background) for background in ([1] if other else [1, 0])], "The README's example, cold")
