"""The one GA loop. It knows nothing of networks.

`genetic` is the paper's figure 1, and `operators` are its steps. `search` runs any `algorithm`, a GA or the `steps` of
another, until its `settings` end the run. `parallel` holds the deadline and the threads of that run.
"""
