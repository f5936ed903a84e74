"""The network and the questions that it answers."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlab import formats, plots
from bnlab.data.cases import Edge, check_table, encode_table, read_weights
from bnlab.data.variable import MISSING, Variable, plain
from bnlab.errors import InputError, check_choice, check_integer, check_number, counted, listing, warn
from bnlab.formats.record import Node, Record
from bnlab.network import cpts, inference, questions, sampling, validation
from bnlab.network.evidence import Evidence, Findings, impossible, known, read_evidence, state_code
from bnlab.network.inference import distinct_cases
from bnlab.network.influence import influence_table
from bnlab.network.parts import Parts

if TYPE_CHECKING:
    import networkx
    from plotly.graph_objects import Figure

METHODS = ("exact", "likelihood_weighting")
ESTIMATE_SAMPLES = 20_000  # behind the bars of a network that is too dense for exact posteriors


class Network:
    """A discrete Bayesian network. It never changes once it is made.

    Get one from `fit`, `learn`, `read_network` or `Network.from_cpts`.
    """

    _parts: Parts
    _reversible: tuple[Edge, ...]
    _n_cases: float | None
    _labels: dict[Hashable, str]

    # Making and keeping

    def __init__(
        self,
        nodes: Sequence[Variable],
        parents: Sequence[Sequence[int]],
        cpts: Sequence[np.ndarray],
        reversible: Iterable[Edge] = (),
        *,
        n_cases: float | None = None,
        labels: Mapping[Any, str] | None = None,
    ) -> None:
        parts = vars(self)["_parts"] = Parts(nodes, parents, cpts)  # through vars, since __setattr__ refuses
        vars(self).update(
            _reversible=validation.checked_reversible(reversible, self.edges) if reversible else (),
            _n_cases=None if n_cases is None else plain(check_number("n_cases", n_cases)),
            _labels={parts.nodes[parts.index(name)].name: str(text) for name, text in (labels or {}).items()},
        )

    @staticmethod
    def from_cpts(tables: Mapping[Any, Any]) -> "Network":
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
        return from_record(cpts.read_cpts(tables))

    def save(self, path: Any) -> None:
        """Write the network in the format that the suffix names: .json (lossless), .bif, .xmlbif, .net or .xdsl."""
        formats.write_record(to_record(self), path)

    @staticmethod
    def from_pgmpy(model: Any) -> "Network":
        """The network of a pgmpy model that has its tables."""
        from bnlab.formats import pgmpy_bridge

        return from_record(pgmpy_bridge.from_pgmpy(model))

    def to_pgmpy(self) -> Any:
        """The same network as a pgmpy DiscreteBayesianNetwork."""
        from bnlab.formats import pgmpy_bridge

        return pgmpy_bridge.to_pgmpy(to_record(self))

    def to_networkx(self) -> "networkx.DiGraph":
        """The graph. Its nodes have the attribute `states`, and its edges `reversible`."""
        import networkx

        graph, reversible = networkx.DiGraph(), set(self._reversible)
        graph.add_nodes_from((name, {"states": states}) for name, states in self.states.items())
        graph.add_edges_from((*edge, {"reversible": edge in reversible}) for edge in self.edges)
        return graph

    # What it is made of

    @property
    def variables(self) -> list[Hashable]:
        """The names of the variables."""
        return [node.name for node in self._parts.nodes]

    @property
    def states(self) -> dict[Hashable, list[Any]]:
        """Each variable's states."""
        return {node.name: list(node.states) for node in self._parts.nodes}

    @property
    def edges(self) -> list[Edge]:
        """Each (parent, child)."""
        names = self.variables
        return [(names[parent], child) for child, its in zip(names, self._parts.parents, strict=True) for parent in its]

    @property
    def reversible(self) -> list[Edge]:
        """The learned edges that neither the data nor the user's constraints orient."""
        return list(self._reversible)

    @property
    def n_cases(self) -> float | None:
        """The number of cases that the network was fitted to, or None if that is not known."""
        return self._n_cases

    @property
    def labels(self) -> dict[Hashable, str]:
        """The text that a graph shows for a variable, where that is not its name."""
        return dict(self._labels)

    def parents(self, variable: Hashable) -> list[Hashable]:
        """A variable's parents, in the order of its CPT."""
        return self._parts.names(self._parts.parents[self._parts.index(variable)])

    def markov_blanket(self, variable: Hashable) -> list[Hashable]:
        """A variable's parents, its children and their other parents. Given these, nothing else tells about it."""
        return self._parts.names(self._parts.blanket(self._parts.index(variable)))

    # Questions

    def cpt(self, variable: Hashable) -> pd.DataFrame:
        """A variable's table: a row for each configuration of its parents, and a column for each state."""
        node = self._parts.index(variable)
        return cpts.as_frame(
            self._parts.nodes[node], [self._parts.nodes[p] for p in self._parts.parents[node]], self._parts.cpts[node]
        )

    def query(
        self,
        variable: Hashable,
        evidence: Findings = None,
        *,
        do: Findings = None,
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
        node, coded = self._parts.index(variable), read_evidence(self._parts, evidence, do)
        if method == "exact":
            posterior = questions.posterior(coded, node)
        else:
            posterior = _estimates(coded, method, samples, seed)[node]
        if posterior is None:
            raise impossible(evidence)
        return questions.as_series(self._parts.nodes[node], posterior)

    def marginals(
        self,
        evidence: Findings = None,
        *,
        do: Findings = None,
        method: str = "exact",
        samples: int = 100_000,
        seed: int = 0,
    ) -> dict[Hashable, pd.Series]:
        """Every variable's posterior, from one propagation. The arguments are those of `query`."""
        coded = read_evidence(self._parts, evidence, do)
        if method == "exact":
            posteriors = questions.all_posteriors(self._parts, coded)
        else:
            posteriors = _estimates(coded, method, samples, seed)
        if posteriors is None:
            raise impossible(evidence)
        return {node.name: questions.as_series(node, p) for node, p in zip(self._parts.nodes, posteriors, strict=True)}

    def probability(self, evidence: Findings) -> float:
        """The probability of the evidence; 0.0 if it is impossible."""
        net, codes, log_scale = read_evidence(self._parts, evidence)
        return float(np.exp(min(inference.find_log_evidence(net, codes)[0], 0) + log_scale))

    def most_probable(self, evidence: Findings = None) -> dict[Hashable, Any]:
        """The most probable assignment of all the variables together, the observed ones included."""
        codes = questions.most_probable_codes(read_evidence(self._parts, evidence))
        if codes is None:
            raise impossible(evidence)
        return {node.name: node.states[code] for node, code in zip(self._parts.nodes, codes, strict=True)}

    def posteriors(self, codes: np.ndarray, target: int, support: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """For cases laid out like `Cases.codes`: the target's posterior in each, and the log probability of each.

        The target's own codes are ignored. An impossible case gets zeros and -inf. With `support=False` only the
        tables that bear on the target are read, and the second result covers those alone.
        """
        codes = validation.checked_codes(codes, self._parts.sizes)
        target = check_integer("target", target, 0, len(self._parts.nodes) - 1)
        return inference.find_posteriors(
            self._parts.arrays, codes, target, np.full(len(self._parts.nodes), support, bool)
        )

    def predict_proba(self, table: pd.DataFrame, variable: Hashable) -> pd.DataFrame:
        """The variable's posterior in each row, given the row's other cells. What is absent is summed out."""
        node = self._parts.index(variable)
        codes = self._encode(table, without=node)
        positions: Any = slice(None)
        if (codes[self._parts.blanket(node)] == MISSING).any():  # else a row costs less than finding its repeats
            codes, positions = distinct_cases(codes)
        posteriors, log_evidence = inference.find_posteriors(
            self._parts.arrays, codes, node, self._parts.arrays.has_zero
        )
        if np.isinf(log_evidence).any():
            row = plain(table.index[log_evidence[positions].argmin()])
            raise InputError(f"Row {row!r} is impossible: the network gives it probability 0. Correct it or drop it.")
        return pd.DataFrame(posteriors[positions], table.index, self._parts.nodes[node].index.view(), copy=False)

    def log_likelihood(self, table: pd.DataFrame) -> float:
        """The natural logarithm of the probability of the table's rows, with its weights. Gaps are summed out."""
        weights = read_weights(table)
        log_evidence = np.where(weights > 0, inference.find_log_evidence(self._parts.arrays, self._encode(table)), 0)
        if log_evidence.min() == -math.inf:
            warn(f"Row {plain(table.index[log_evidence.argmin()])!r} is impossible, so the log-likelihood is -inf.")
        return float((weights * log_evidence).sum())

    def sample(self, n: int, seed: int = 0) -> pd.DataFrame:
        """A table of n independent cases, as Categoricals."""
        n = check_integer("n", n, 0, sampling.MAX_SAMPLE_CELLS // len(self._parts.nodes))
        codes = sampling.sample_codes(self._parts, n, _rng(seed))
        return pd.DataFrame(
            {node.name: node.decode(row) for node, row in zip(self._parts.nodes, codes, strict=True)}, copy=False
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
        node = self._parts.index(target)
        codes = range(self._parts.sizes[node]) if state is None else [state_code(self._parts.nodes[node], state)]
        return influence_table(self._parts, self._reversible, node, list(codes))

    def _encode(self, table: pd.DataFrame, without: int | None = None) -> np.ndarray:
        """The table's codes. The column of the node `without` is not read, so it may hold anything."""
        check_table(table)
        validation.check_columns(table, self.variables)
        absent = Variable(object(), ())
        return encode_table(table, [absent if i == without else node for i, node in enumerate(self._parts.nodes)])

    # Pictures

    def plot(self, evidence: Findings = None, *, do: Findings = None, focus: Any = None) -> "plots.Graph":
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

    def _bars(self, evidence: Findings, do: Findings) -> dict[Hashable, pd.Series]:
        try:
            return self.marginals(evidence, do=do)
        except inference.TooLargeError:
            warn("The network is too dense for exact posteriors, so the bars are estimates by likelihood weighting.")
            return self.marginals(evidence, do=do, method="likelihood_weighting", samples=ESTIMATE_SAMPLES)

    def plot_influence(self, target: Hashable, state: Any = None) -> "Figure":
        """The strongest rows of `influence` as bars, for one state of the target: by default its rarest."""
        variable = self._parts.nodes[self._parts.index(target)]
        if state is None:
            prior = self.query(target).to_numpy()
            state = variable.states[np.where(prior > 0, prior, math.inf).argmin()]
        return plots.influence(self.influence(target, state), target, variable.states[state_code(variable, state)])

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        graph = self.plot()
        return {"text/html": graph._repr_html_(), "image/svg+xml": graph.svg, "text/plain": repr(self)}

    def __repr__(self) -> str:
        size = f"{counted(len(self.variables), 'variable')} and {counted(len(self.edges), 'edge')}"
        return f"<Network of {size}: {listing(self.variables, 8)}>"

    # A value, like a number or a tuple

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A network cannot be changed. Make another with fit or Network.from_cpts.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Network):
            return NotImplemented
        same_cpts = np.array_equal(self._parts.arrays.values, other._parts.arrays.values)
        return same_cpts and self._outline() == other._outline()

    def __hash__(self) -> int:
        return hash(self._outline())

    def _outline(self) -> tuple[Any, ...]:
        return self._parts.nodes, self._parts.parents, self._reversible

    def __reduce__(self) -> tuple[Any, ...]:
        return from_record, (to_record(self),)


def parts_of(network: Network) -> Parts:
    """The network's variables, parents and CPTs by position. This is how the rest of the package reads them."""
    return network._parts


def from_record(record: Record) -> Network:
    """The network that a format has read."""
    positions = {node.name: position for position, node in enumerate(record.nodes)}
    return Network(
        [Variable(node.name, tuple(node.states), tuple(node.cuts), node.ordered) for node in record.nodes],
        [[positions[check_choice("variable", name, positions)] for name in node.parents] for node in record.nodes],
        [node.table for node in record.nodes],
        record.reversible,
        n_cases=record.n_cases,
        labels=record.labels,
    )


def to_record(network: Network) -> Record:
    """The plain record that every format can write."""
    parts = parts_of(network)
    nodes = tuple(
        Node(node.name, node.states, tuple(parts.names(parents)), cpt, node.cut_points, node.ordered)
        for node, parents, cpt in zip(parts.nodes, parts.parents, parts.cpts, strict=True)
    )
    return Record(nodes, tuple(network.reversible), network.n_cases, network.labels)


def read_network(path: Any) -> Network:
    """The network in a file, by its suffix: .json, .bif, .xmlbif (.bifxml, .xml), .net or .xdsl, each also with .gz."""
    return from_record(formats.read_record(path))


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


def _estimates(coded: Evidence, method: str, samples: int, seed: int) -> list[np.ndarray]:
    check_choice("method", method, METHODS)
    return sampling.weigh_likelihoods(coded, check_integer("samples", samples, 1), _rng(seed))


def _rng(seed: Any) -> np.random.Generator:
    return np.random.default_rng(check_integer("seed", seed))
