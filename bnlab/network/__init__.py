"""The network, its fitting and sampling, and the one engine that answers its questions.

Start with `elimination.py`, which is variable elimination. `junction_tree.py` prepares its order and its factors,
`inference.py` runs it on each case, and `questions.py` turns its results into the answers that `model.py` offers.
"""
