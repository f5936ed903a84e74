"""The network: its parts, its graph, its questions and its fitting.

`model.py` has the class that users hold. It turns names into positions, and `questions.py` asks the engine.
"""
