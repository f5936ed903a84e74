"""The observed figures are in `bnlab.data.shares`."""

from bnlab.data.shares import Observations

__all__ = ["Observations"]
