"""Logistic regression: its solver, its terms and their selection. It knows nothing of networks."""
