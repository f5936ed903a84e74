"""Replicates of a table, and the strengths, intervals and effects that come from them."""
