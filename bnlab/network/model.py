"""The network and the questions that it answers."""

import math
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from bnlab import formats, plots
from bnlab.data.cases import check_table, encode_table, read_weights
from bnlab.data.variable import GAP, Variable, plain
from bnlab.errors import InputError, check_choice, check_integer, warn
from bnlab.network import cpts, engine, questions, sampling, validation
from bnlab.network.coded import CodedNetwork
from bnlab.network.distinct import distinct_cases
from bnlab.network.evidence import Evidence, Situation, impossible, known, read_situation, state_code
from bnlab.network.influence import influence_table

if TYPE_CHECKING:
    import networkx
    from plotly.graph_objects import Figure

METHODS = ("exact", "likelihood_weighting")
ESTIMATE_SAMPLES = 20_000  # behind the bars of a network that is too dense for exact posteriors


class Network(CodedNetwork):
    """A discrete Bayesian network. It never changes once it is made.

    Get one from `fit`, `learn`, `read_network` or `Network.from_cpts`.
    """

    # Making and keeping

    @classmethod
    def from_cpts(cls, tables: Mapping[Any, Any]) -> Self:
        """A network typed by hand: a dict from each variable to its table.

        A variable without parents has a dict from state to probability. Any other has its parents, and a row for
        each configuration of them. Once a row has named the states, the others can be lists. What `cpt` returns
        is a table too.

        >>> lawn = Network.from_cpts({
        ...     "rain": {"yes": 0.2, "no": 0.8},
        ...     "wet": (["rain"], {"yes": {"yes": 0.9, "no": 0.1}, "no": [0.1, 0.9]}),
        ... })
        >>> lawn.query("rain", {"wet": "yes"}).round(3).to_dict()
        {'yes': 0.692, 'no': 0.308}
        """
        return cls.from_record(cpts.read_cpts(tables))

    def save(self, path: Any) -> None:
        """Write the network in the format that the suffix names: .json (lossless), .bif, .xmlbif, .net or .xdsl."""
        formats.write_record(self.to_record(), path)

    @classmethod
    def from_pgmpy(cls, model: Any) -> Self:
        """The network of a pgmpy model that has its tables."""
        from bnlab.formats import pgmpy_bridge

        return cls.from_record(pgmpy_bridge.from_pgmpy(model))

    def to_pgmpy(self) -> Any:
        """The same network as a pgmpy DiscreteBayesianNetwork."""
        from bnlab.formats import pgmpy_bridge

        return pgmpy_bridge.to_pgmpy(self.to_record())

    def to_networkx(self) -> "networkx.DiGraph":
        """The graph. Its nodes have the attribute `states`, and its edges `reversible`."""
        import networkx

        graph, reversible = networkx.DiGraph(), set(self._reversible)
        graph.add_nodes_from((name, {"states": states}) for name, states in self.states.items())
        graph.add_edges_from((*edge, {"reversible": edge in reversible}) for edge in self.edges)
        return graph

    # Questions

    def cpt(self, variable: Hashable) -> pd.DataFrame:
        """A variable's table: a row for each configuration of its parents, and a column for each state."""
        node = self.index(variable)
        return cpts.as_frame(self.nodes[node], [self.nodes[p] for p in self.parent_indices[node]], self.tables[node])

    def query(
        self,
        variable: Hashable,
        evidence: Evidence = None,
        *,
        do: Evidence = None,
        method: str = "exact",
        samples: int = 100_000,
        seed: int = 0,
    ) -> pd.Series:
        """The posterior of a variable, indexed by state.

        `evidence` gives what is seen: a state, a raw value, or a dict with a likelihood for each state. `do` gives
        what is set from outside. `method="likelihood_weighting"` estimates the answer from `samples` cases.

        >>> from bnlab import datasets
        >>> asia = datasets.network("asia")
        >>> asia.query("smoke", {"bronc": "yes"}).round(3).to_dict()
        {'yes': 0.667, 'no': 0.333}
        >>> asia.query("smoke", do={"bronc": "yes"}).to_dict()
        {'yes': 0.5, 'no': 0.5}
        """
        node, situation = self.index(variable), read_situation(self, evidence, do)
        if method == "exact":
            posterior = questions.posterior(situation, node)
        else:
            posterior = _estimates(situation, method, samples, seed)[node]
        if posterior is None:
            raise impossible(evidence)
        return questions.as_series(self.nodes[node], posterior)

    def marginals(
        self,
        evidence: Evidence = None,
        *,
        do: Evidence = None,
        method: str = "exact",
        samples: int = 100_000,
        seed: int = 0,
    ) -> dict[Hashable, pd.Series]:
        """Every variable's posterior, from one propagation. The arguments are those of `query`."""
        situation = read_situation(self, evidence, do)
        if method == "exact":
            posteriors = questions.all_posteriors(self, situation)
        else:
            posteriors = _estimates(situation, method, samples, seed)
        if posteriors is None:
            raise impossible(evidence)
        return {node.name: questions.as_series(node, p) for node, p in zip(self.nodes, posteriors, strict=True)}

    def probability(self, evidence: Evidence) -> float:
        """The probability of the evidence; 0.0 if it is impossible."""
        net, codes, log_scale = read_situation(self, evidence)
        return float(np.exp(min(engine.find_log_support(net, codes)[0], 0) + log_scale))

    def most_probable(self, evidence: Evidence = None) -> dict[Hashable, Any]:
        """The most probable assignment of all the variables together, the observed ones included."""
        codes = questions.most_probable_codes(read_situation(self, evidence))
        if codes is None:
            raise impossible(evidence)
        return {node.name: node.states[code] for node, code in zip(self.nodes, codes, strict=True)}

    def posteriors(self, codes: np.ndarray, target: int, support: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """For cases laid out like `Cases.codes`: the target's posterior in each, and the log probability of each.

        The target's own codes are ignored. An impossible case gets zeros and -inf. With `support=False` only the
        tables that bear on the target are read, and the second result covers those alone.
        """
        codes = validation.checked_codes(codes, self.sizes)
        target = check_integer("target", target, 0, len(self.nodes) - 1)
        return engine.find_posteriors(self.flat, codes, target, np.full(len(self.nodes), support, bool))

    def predict_proba(self, table: pd.DataFrame, variable: Hashable) -> pd.DataFrame:
        """The variable's posterior in each row, given the row's other cells. What is absent is summed out."""
        node = self.index(variable)
        codes = self._encode(table, without=node)
        positions: Any = slice(None)
        if (codes[self.blanket(node)] == GAP).any():  # else a row costs less than finding its repeats
            codes, positions = distinct_cases(codes)
        posteriors, log_support = engine.find_posteriors(self.flat, codes, node, self.flat.has_zero)
        if np.isinf(log_support).any():
            row = plain(table.index[log_support[positions].argmin()])
            raise InputError(f"Row {row!r} is impossible: the network gives it probability 0. Correct it or drop it.")
        return pd.DataFrame(posteriors[positions], table.index, self.nodes[node].index.view(), copy=False)

    def log_likelihood(self, table: pd.DataFrame) -> float:
        """The natural logarithm of the probability of the table's rows, with its weights. Gaps are summed out."""
        weights = read_weights(table)
        log_support = np.where(weights > 0, engine.find_log_support(self.flat, self._encode(table)), 0)
        if log_support.min() == -math.inf:
            warn(f"Row {plain(table.index[log_support.argmin()])!r} is impossible, so the log-likelihood is -inf.")
        return float((weights * log_support).sum())

    def sample(self, n: int, seed: int = 0) -> pd.DataFrame:
        """A table of n independent cases, as Categoricals."""
        n = check_integer("n", n, 0, sampling.MAX_SAMPLE_CELLS // len(self.nodes))
        codes = sampling.sample_codes(self, n, _rng(seed))
        return pd.DataFrame(
            {node.name: node.decode(row) for node, row in zip(self.nodes, codes, strict=True)}, copy=False
        )

    def influence(self, target: Hashable, state: Any = None) -> pd.DataFrame:
        """How far `seeing`, and `setting`, each `state` of each `variable` changes the probability of a `target_state`.

        The strongest come first; `state` keeps one state of the target. `uncertain` marks an effect of setting that
        could differ if a reversible edge pointed the other way.

        >>> from bnlab import datasets
        >>> datasets.network("cancer").influence("Cancer", "True").head(2).round(3)
          variable     state target_state  seeing  setting  uncertain
        0     Xray  positive         True   0.039     0.00      False
        1   Smoker      True         True   0.020     0.02      False
        """
        node = self.index(target)
        codes = range(self.sizes[node]) if state is None else [state_code(self.nodes[node], state)]
        return influence_table(self, node, list(codes))

    def _encode(self, table: pd.DataFrame, without: int | None = None) -> np.ndarray:
        """The table's codes. The column of the node `without` is not read, so it may hold anything."""
        check_table(table)
        validation.check_columns(table, self.variables)
        absent = Variable(object(), ())
        return encode_table(table, [absent if i == without else node for i, node in enumerate(self.nodes)])

    # Pictures

    def plot(self, evidence: Evidence = None, *, do: Evidence = None, focus: Any = None) -> "plots.Graph":
        """The graph. With evidence, even `{}`, each node shows its posterior as bars.

        `focus`, a variable or a list of them, narrows the graph to their neighbourhood.
        """
        return plots.network_graph(
            self.variables,
            self.edges,
            cpt=self.cpt,
            reversible=self.reversible,
            posteriors=None if evidence is None and do is None else self._bars(evidence, do),
            evidence=known(evidence),
            do=known(do),
            focus=focus,
        )

    def _bars(self, evidence: Evidence, do: Evidence) -> dict[Hashable, pd.Series]:
        try:
            return self.marginals(evidence, do=do)
        except engine.TooLargeError:
            warn("The network is too dense for exact posteriors, so the bars are estimates by likelihood weighting.")
            return self.marginals(evidence, do=do, method="likelihood_weighting", samples=ESTIMATE_SAMPLES)

    def plot_influence(self, target: Hashable, state: Any = None) -> "Figure":
        """The strongest rows of `influence` as bars, for one state of the target: by default its rarest."""
        variable = self.nodes[self.index(target)]
        if state is None:
            prior = self.query(target).to_numpy()
            state = variable.states[np.where(prior > 0, prior, math.inf).argmin()]
        return plots.influence(self.influence(target, state), target, variable.states[state_code(variable, state)])

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        graph = self.plot()
        return {"text/html": graph._repr_html_(), "image/svg+xml": graph.svg, "text/plain": repr(self)}


def read_network(path: Any) -> Network:
    """The network in a file, by its suffix: .json, .bif, .xmlbif (.bifxml, .xml), .net or .xdsl, each also with .gz."""
    return Network.from_record(formats.read_record(path))


def as_network(source: Any) -> Network:
    """The network in a Network, a pgmpy model, a search's result or a fitted classifier."""
    for candidate in (source, getattr(source, "network", None), getattr(source, "network_", None)):
        if isinstance(candidate, Network):
            return candidate
    if any(kind.__module__.startswith("pgmpy.") for kind in type(source).__mro__):
        return Network.from_pgmpy(source)
    raise InputError(
        f"Expected a network, not {type(source).__name__}. Get one from learn, fit, read_network or Network.from_cpts."
    )


def _estimates(situation: Situation, method: str, samples: int, seed: int) -> list[np.ndarray]:
    check_choice("method", method, METHODS)
    return sampling.weigh_likelihoods(situation, check_integer("samples", samples, 1), _rng(seed))


def _rng(seed: Any) -> np.random.Generator:
    return np.random.default_rng(check_integer("seed", seed))
