"""How long large files take to read, and how that grows with their size.

python benchmarks/files.py [--megabytes 20]

The table of floats is five times as large. pandas may read on several cores, so the times of the CPU are compared too.
"""

import argparse
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import example_network, median_time, show

import bnlab


def network_rows():
    for name in ("pigs", "link", "munin"):
        seconds = median_time(partial(example_network, name), repeats=3)
        yield {"file": f"{name}.bif.gz", "variables": len(example_network(name).variables), "s": seconds}


def states(n):
    return bnlab.datasets.network("alarm").sample(n)


def floats(n):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n, 10))).add_prefix("x")


def measurements(n):
    return pd.DataFrame(np.random.default_rng(0).normal(50, 20, (n, 20)).round(4)).add_prefix("x")


def records(n):
    """As a registry exports them: an identifier, a date, measurements and states."""
    days = pd.Timestamp("2015-01-01") + pd.to_timedelta(np.random.default_rng(0).integers(0, 3650, n), "D")
    first = pd.DataFrame({"patient": [f"P{i:08}" for i in range(n)], "seen": days})
    return pd.concat([first, measurements(n).iloc[:, :8], states(n).iloc[:, :12]], axis=1)


def wide_bits(n):
    return pd.DataFrame(np.random.default_rng(0).integers(0, 2, (n, 1500), np.int8)).add_prefix("x")


def cpu_time(job):
    started = time.process_time()
    job()
    return time.process_time() - started


def table_rows(path, megabytes):
    ours, theirs = partial(bnlab.read_table, path), partial(pd.read_csv, path)
    for make in (floats, states, measurements, records, wide_bits):
        whole = 5 * megabytes if make is floats else megabytes
        bytes_a_row, seconds = len(make(500).to_csv(index=False)) / 500, []
        for size in (whole / 10, whole):
            make(int(size * 1e6 / bytes_a_row)).to_csv(path, index=False)
            seconds.append(median_time(ours, repeats=3))
        yield {
            "table": make.__name__,
            "MB": whole,
            "s": seconds[1],
            "over a tenth of it": seconds[1] / seconds[0],
            "over pandas": seconds[1] / median_time(theirs, repeats=3),
            "CPU over pandas": cpu_time(ours) / cpu_time(theirs),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=20, help="the size of each made-up table")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    show(list(network_rows()), "Reading large networks")
    with tempfile.TemporaryDirectory() as folder:
        show(list(table_rows(Path(folder, "table.csv"), arguments.megabytes)), "Reading CSV files")
