"""Chains: directed paths to the target, with a state on each node."""
