"""Learn Bayesian networks by genetic algorithm, classify with them, and explain them as rules and chains.

The public names are listed in `__init__.pyi`. Each loads on first use, so importing bnlab costs next to nothing.
"""

import lazy_loader

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
