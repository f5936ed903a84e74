"""The one compiled engine, which answers every exact question and gives EM its expected counts; and sampling.

Start with `elimination.py`, which is variable elimination. `junction_tree.py` prepares its order and its factors, and
`engine.py` runs it on each case. A case whose probability would underflow is done again in logarithms.
"""
