"""The network and the questions that it answers."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlab import formats, plots
from bnlab.data.cases import Edge, encode_table
from bnlab.data.units import MAX_CASES, check_table
from bnlab.data.variable import MISSING, Variable, plain
from bnlab.errors import (
    Argument,
    InputError,
    check_choice,
    check_distinct,
    check_integer,
    check_number,
    counted,
    listing,
    warn,
)
from bnlab.formats.record import Node, Record
from bnlab.inference.engine import distinct_cases
from bnlab.inference.sampling import MAX_SAMPLE_CELLS, MAX_SAMPLE_ROWS, SAMPLES
from bnlab.network import questions, separation, updating, validation
from bnlab.network.cpts import FORMS, agreeing_rows, as_frame, configurations, read_cpt
from bnlab.network.findings import Findings, impossible, known, read_evidence, state_code
from bnlab.network.influence import (
    FEW_CASES,
    edge_effects,
    influence_on_mean,
    influence_table,
    information_values,
    state_to_plot,
)
from bnlab.network.means import expected_value, in_own_unit, nearest_seen, state_values
from bnlab.network.parts import Parts
from bnlab.network.questions import Method
from bnlab.network.results import CPDAG, OpenPath
from bnlab.plots.export import Displayed
from bnlab.plots.wording import Labels, check_labels

if TYPE_CHECKING:
    import networkx
    from plotly.graph_objects import Figure

SAMPLES_EACH = 10_000  # for a call that makes many estimates: each is within 0.01 in 19 of 20 runs


class Network(Displayed):
    """A discrete Bayesian network. It never changes once it is made.

    Get one from `learn`, `fit`, `read_network` or `Network.from_cpts`. The constructor is for the package itself: it
    takes the variables, the positions of each one's parents, and each one's CPT as an array.

    Examples
    --------
    >>> from bnlab import datasets
    >>> asia = datasets.network("asia")
    >>> asia.edges[:2], asia.states["smoke"]
    ([('asia', 'tub'), ('smoke', 'lung')], ['yes', 'no'])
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
        """Make a network from conditional probability tables (CPTs) that are typed by hand.

        Parameters
        ----------
        tables : dict from variable to CPT
            A variable without parents has a dict from state to probability. Any other has a pair: its parents, and a
            dict with a row for each configuration of them. A state that a row leaves out has probability 0. Once a
            row has named the states, the others can be lists. What `noisy_or` returns is a CPT too, and so is what
            `cpt` returns, which brings its cut points and reversible edges along.

            A row whose sum is within 0.000001 of 1 is kept as it is, one within 0.02 is scaled, and any other refused.

        Returns
        -------
        Network

        Examples
        --------
        >>> lawn = Network.from_cpts({
        ...     "rain": {"yes": 0.2, "no": 0.8},
        ...     "wet": (["rain"], {"yes": {"yes": 0.9, "no": 0.1}, "no": [0.1, 0.9]}),
        ... })
        >>> lawn.query("rain", {"wet": "yes"}).round(3).to_dict()
        {'yes': 0.692, 'no': 0.308}
        """
        if not isinstance(tables, Mapping):
            raise InputError(f"Expected a dict from each variable to its table, not {type(tables).__name__}. {FORMS}")
        typed = [read_cpt(plain(name), cpt) for name, cpt in tables.items()]
        nodes = [cpt.variable() for cpt in typed]
        positions = {cpt.name: i for i, cpt in enumerate(typed)}
        parents = [
            [positions[check_choice(f"table for {cpt.name!r}'s parent", name, positions)] for name in cpt.parents]
            for cpt in typed
        ]
        cpts = [cpt.array(nodes[i], [nodes[parent] for parent in parents[i]]) for i, cpt in enumerate(typed)]
        return Network(nodes, parents, cpts, [edge for cpt in typed for edge in cpt.reversible()])

    def with_cpt(self, variable: Hashable, table: Any) -> "Network":
        """Make a network with one CPT changed, and all else kept.

        Parameters
        ----------
        variable : name
        table : CPT
            In any form that `from_cpts` takes, over the variable's own states. It may have other parents.

        Returns
        -------
        Network

        Examples
        --------
        >>> from bnlab import datasets
        >>> few_smoke = datasets.network("asia").with_cpt("smoke", {"yes": 0.1, "no": 0.9})
        >>> few_smoke.query("lung").round(3).to_dict()
        {'yes': 0.019, 'no': 0.981}
        """
        parts = self._parts
        node = self._parts.index(variable)
        typed = read_cpt(variable, table)
        parents = list(parts.parents)
        cpts = list(parts.cpts)
        parents[node] = tuple(map(parts.index, typed.parents))
        cpts[node] = typed.array(parts.nodes[node], [parts.nodes[parent] for parent in parents[node]])
        reversible = [(a, b) for a, b in self._reversible if b != variable or a in typed.parents]
        return Network(parts.nodes, parents, cpts, reversible, n_cases=self._n_cases, labels=self._labels)

    def update(self, table: pd.DataFrame, prior_cases: float | None = None) -> "Network":
        """Learn from more cases by Bayes' rule, with this network as the prior.

        The edges and the states stay. Each row of a CPT becomes the mean of its Dirichlet posterior.

        Parameters
        ----------
        table : DataFrame
            The new cases. Missing values and absent columns are summed out by EM.
        prior_cases : float, optional
            How many cases this network is worth. Each row of a CPT gets its share of them, P(parents). By default it
            is `n_cases`, which a network that was typed by hand does not have.

        Returns
        -------
        Network
            Its `n_cases` is `prior_cases` plus the table's, so it can be updated again.

        Examples
        --------
        >>> coin = Network.from_cpts({"side": {"heads": 0.5, "tails": 0.5}})
        >>> updated = coin.update(pd.DataFrame({"side": ["heads"] * 6}), prior_cases=4)
        >>> updated.query("side").to_dict(), updated.n_cases
        ({'heads': 0.8, 'tails': 0.2}, 10)
        """
        prior_cases = self._n_cases if prior_cases is None else check_number("prior_cases", prior_cases, 0, MAX_CASES)
        if prior_cases is None:
            example = Argument("prior_cases", 20)
            raise InputError("Say how many cases this network is worth beside the table's, as in ", example, ".")
        cases = updating.cases_in_states_of(self._parts, table, self._encode(table))
        nodes, cpts = updating.posterior(self._parts, cases, prior_cases)
        n_cases = prior_cases + cases.n_cases
        return Network(nodes, self._parts.parents, cpts, self._reversible, n_cases=n_cases, labels=self._labels)

    def save(self, path: Any) -> None:
        """Write the network to a file, which `read_network` reads.

        Parameters
        ----------
        path : path
            Its suffix names the format: .json, .bif, .xmlbif, .net or .xdsl; or .dot, for the graph alone.

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Network.from_cpts({"side": {"heads": 0.5, "tails": 0.5}}).save(f"{folder}/coin.json")
        """
        formats.write_record(to_record(self), path)

    @staticmethod
    def from_pgmpy(model: Any) -> "Network":
        """Make the network of a pgmpy model that has its CPTs.

        Examples
        --------
        >>> from bnlab import datasets
        >>> Network.from_pgmpy(datasets.network("cancer").to_pgmpy())
        <Network of 5 variables and 4 edges: Pollution, Smoker, Cancer, Xray, Dyspnoea>
        """
        from bnlab.formats import pgmpy_bridge

        return from_record(pgmpy_bridge.from_pgmpy(model))

    def to_pgmpy(self) -> Any:
        """The same network as a pgmpy DiscreteBayesianNetwork.

        Examples
        --------
        >>> from bnlab import datasets
        >>> datasets.network("asia").to_pgmpy().check_model()
        True
        """
        from bnlab.formats import pgmpy_bridge

        return pgmpy_bridge.to_pgmpy(to_record(self))

    def to_networkx(self) -> "networkx.DiGraph":
        """The graph. Its nodes have the attribute `states`, and its edges `reversible`.

        Examples
        --------
        >>> from bnlab import datasets
        >>> datasets.network("asia").to_networkx().nodes["smoke"]
        {'states': ['yes', 'no']}
        """
        import networkx

        graph = networkx.DiGraph()
        reversible = set(self._reversible)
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
        """The effective number of independent cases that the network was fitted to, or None if that is not known."""
        return self._n_cases

    @property
    def labels(self) -> dict[Hashable, str]:
        """The text that a graph shows for a variable, where that is not its name."""
        return dict(self._labels)

    def parents(self, variable: Hashable) -> list[Hashable]:
        """A variable's parents, in the order of its CPT.

        Examples
        --------
        >>> from bnlab import datasets
        >>> datasets.network("asia").parents("dysp")
        ['bronc', 'either']
        """
        return self._parts.names(self._parts.parents[self._parts.index(variable)])

    def children(self, variable: Hashable) -> list[Hashable]:
        """The variables that have this one as a parent.

        Examples
        --------
        >>> from bnlab import datasets
        >>> datasets.network("asia").children("smoke")
        ['lung', 'bronc']
        """
        return self._parts.names(self._parts.children(self._parts.index(variable)))

    def markov_blanket(self, variable: Hashable) -> list[Hashable]:
        """A variable's parents, its children and their other parents. Given these, nothing else tells about it.

        Examples
        --------
        >>> from bnlab import datasets
        >>> datasets.network("asia").markov_blanket("lung")
        ['tub', 'smoke', 'either']
        """
        return self._parts.names(self._parts.blanket(self._parts.index(variable)))

    def cpt(self, variable: Hashable, given: Findings = None) -> pd.DataFrame:
        """Show a variable's conditional probability table.

        Parameters
        ----------
        variable : name
        given : dict, optional
            A state, a raw value or a list of them for some of the parents. Only the rows that agree are shown.

        Returns
        -------
        DataFrame
            A row for each configuration of the parents, and a column for each state.

        Examples
        --------
        >>> from bnlab import datasets
        >>> datasets.network("asia").cpt("dysp", {"bronc": "no"})
        dysp          yes   no
        bronc either
        no    yes     0.7  0.3
              no      0.1  0.9
        """
        parts = self._parts
        node = self._parts.index(variable)
        parents = [parts.nodes[parent] for parent in parts.parents[node]]
        frame = as_frame(parts.nodes[node], parents, parts.cpts[node], self._reversible)
        return frame if given is None else frame[agreeing_rows(variable, parents, given)]

    # Questions about the graph

    def d_separated(self, a: Any, b: Any, given: Any = ()) -> bool:
        """Say whether the graph makes two variables independent, given some others. `open_path` shows why not.

        Parameters
        ----------
        a, b : name or list of names
        given : name or list of names, default ()
            The variables that are observed.

        Returns
        -------
        bool

        Examples
        --------
        >>> from bnlab import datasets
        >>> asia = datasets.network("asia")
        >>> asia.d_separated("tub", "smoke"), asia.d_separated("tub", "smoke", given="xray")
        (True, False)
        """
        import networkx

        return networkx.is_d_separator(self._parts.graph, *map(set, self._three_sets(a, b, given)))

    def open_path(self, a: Any, b: Any, given: Any = ()) -> OpenPath:
        """Find a shortest path that keeps two variables from being d-separated.

        Parameters
        ----------
        a, b, given
            As in `d_separated`.

        Returns
        -------
        list
            The variables along the path, or none if every path is blocked. A notebook draws it.

        Examples
        --------
        >>> from bnlab import datasets
        >>> datasets.network("asia").open_path("tub", "smoke", given="xray")
        ['tub', 'either', 'lung', 'smoke']
        """
        parts = self._parts
        question = self._three_sets(a, b, given)
        path = separation.open_path(parts.graph, *question)
        return OpenPath(parts.names(path), list(map(parts.names, question)), self.variables, self.edges, self._labels)

    def adjustment_set(self, cause: Hashable, target: Hashable) -> list[Hashable]:
        """Find the variables to adjust for, to estimate a causal effect from observed cases.

        This takes every edge for a cause as it is drawn, and assumes that no common cause is missing.

        Parameters
        ----------
        cause, target : name

        Returns
        -------
        list
            A smallest set that meets Pearl's back-door criterion. It is empty if there is nothing to adjust for.

        Examples
        --------
        >>> from bnlab import datasets
        >>> datasets.network("asia").adjustment_set("lung", "dysp")
        ['bronc']
        """
        parts = self._parts
        ends = (self._parts.index(cause), self._parts.index(target))
        if ends[0] == ends[1]:
            raise InputError(f"The cause and the target must be two variables, but both are {cause!r}.")
        if target in self.parents(cause):
            raise InputError(f"{target!r} is a parent of {cause!r}, so no set blocks that back door. Swap the two?")
        return parts.names(separation.adjustment_set(parts.graph, *ends))

    def cpdag(self) -> CPDAG:
        """Find the equivalence class: what all the DAGs with this one's independences have in common.

        Returns
        -------
        CPDAG
            It has the directed `edges`, the `undirected` ones and the `v_structures`. A notebook draws it.

        Examples
        --------
        >>> from bnlab import datasets
        >>> datasets.network("asia").cpdag().undirected
        [('asia', 'tub'), ('smoke', 'lung'), ('smoke', 'bronc')]
        """
        return CPDAG(self.variables, self.edges, self._labels)

    def _three_sets(self, *arguments: Any) -> list[list[int]]:
        a, b, given = sets = [self._parts.indices(names) for names in arguments]
        if not (a and b):
            raise InputError("a and b must each name at least one variable.")
        check_distinct(self._parts.names(a + b + given), "a, b and given must not overlap, but two of them name")
        return sets

    # Questions about probabilities

    def query(
        self,
        variable: Hashable | list[Any],
        evidence: Findings = None,
        *,
        do: Findings = None,
        method: str = "auto",
        samples: int = SAMPLES,
        seed: int = 0,
    ) -> pd.Series:
        """Compute the posterior of a variable, or the joint posterior of several.

        Parameters
        ----------
        variable : name or list of names
        evidence : dict, optional
            What is seen of each variable: a state; a raw value; a list or set of states, of which one holds; or a dict
            with a likelihood for each state (Pearl's virtual evidence). None or NaN means that nothing is known, or
            the state "(missing)" if the variable has it. A value that equals no state is matched by its text.
        do : dict, optional
            The states that are set from outside, which cuts their variables from their parents.
        method : {"auto", "exact", "likelihood_weighting"}, default "auto"
            "auto" is exact. Where that would need too much memory, it samples and says so, and "exact" refuses.
        samples : int, default 100_000
            The cases that likelihood weighting draws.
        seed : int, default 0

        Returns
        -------
        Series
            A probability for each state. For a list of variables it has a MultiIndex. An estimate has
            `.attrs["standard_error"]`, which holds for a probability of ½ and is too large for any other.

        Examples
        --------
        >>> from bnlab import datasets
        >>> asia = datasets.network("asia")
        >>> asia.query("smoke", {"bronc": "yes"}).round(3).to_dict()
        {'yes': 0.667, 'no': 0.333}
        >>> asia.query("smoke", do={"bronc": "yes"}).to_dict()
        {'yes': 0.5, 'no': 0.5}
        >>> asia.query(["smoke", "bronc"]).round(2).to_dict()
        {('yes', 'yes'): 0.3, ('yes', 'no'): 0.2, ('no', 'yes'): 0.15, ('no', 'no'): 0.35}
        """
        parts = self._parts
        is_joint = isinstance(variable, list)
        nodes = validation.checked_query(parts.indices(variable), parts.sizes) if is_joint else [parts.index(variable)]
        how = Method(method, samples, seed)
        [posterior] = questions.posteriors(read_evidence(parts, evidence, do), [nodes], how)
        if not any(posterior.flat):
            raise impossible(evidence)
        if is_joint:
            return _as_series(posterior.ravel(), configurations([parts.nodes[node] for node in nodes]), how)
        return _as_series(posterior, parts.nodes[nodes[0]].index.view(), how)

    def mean(self, variable: Hashable, evidence: Findings = None, *, do: Findings = None) -> Any:
        """Compute the expected value of a number, in its own unit.

        Each interval stands for the mean of the cases that it was fitted to. The state "(missing)" is left out.

        Parameters
        ----------
        variable : name
            A number or a date.
        evidence, do : dict, optional
            As in `query`.

        Returns
        -------
        float or Timestamp
            A duration is in days.

        Examples
        --------
        >>> from bnlab import datasets, fit
        >>> network = fit(datasets.titanic().dropna(), [("class", "age")])
        >>> round(network.mean("age", {"class": "1st"})), round(network.mean("age", {"class": "3rd"}))
        (38, 25)
        """
        node = self._parts.nodes[self._parts.index(variable)]
        return in_own_unit(node, float(expected_value(node, self.query(variable, evidence, do=do).to_numpy())))

    def marginals(
        self,
        evidence: Findings = None,
        *,
        do: Findings = None,
        method: str = "auto",
        samples: int = SAMPLES,
        seed: int = 0,
    ) -> dict[Hashable, pd.Series]:
        """Compute every variable's posterior, in one propagation.

        Parameters
        ----------
        evidence, do, method, samples, seed
            As in `query`.

        Returns
        -------
        dict from variable to Series

        Examples
        --------
        >>> from bnlab import datasets
        >>> datasets.network("asia").marginals({"bronc": "yes"})["smoke"].round(3).to_dict()
        {'yes': 0.667, 'no': 0.333}
        """
        parts = self._parts
        how = Method(method, samples, seed)
        posteriors = questions.marginals(parts, read_evidence(parts, evidence, do), how)
        if not posteriors[0].any():
            raise impossible(evidence)
        return {
            node.name: _as_series(posterior, node.index.view(), how)
            for node, posterior in zip(parts.nodes, posteriors, strict=True)
        }

    def probability(self, evidence: Findings) -> float:
        """Compute the probability of some evidence.

        Parameters
        ----------
        evidence : dict
            As in `query`.

        Returns
        -------
        float
            0.0 if the evidence is impossible, and below about 1e-308, where `log_likelihood` still works.

        Examples
        --------
        >>> from bnlab import datasets
        >>> round(datasets.network("asia").probability({"smoke": "yes", "bronc": "yes"}), 3)
        0.3
        """
        net, codes, log_scale = read_evidence(self._parts, evidence)
        _, [log_evidence] = questions.row_posteriors(net, codes, [], np.ones(len(codes), bool), Method())
        return float(np.exp(min(log_evidence, 0) + log_scale))

    def most_probable(self, evidence: Findings = None, variables: Any = None) -> dict[Hashable, Any]:
        """Find the states that are most probable together.

        Parameters
        ----------
        evidence : dict, optional
            As in `query`.
        variables : name or list of names, optional
            The variables to assign, while the others are summed out (MAP). By default all are assigned, the observed
            ones too (the most probable explanation, MPE).

        Returns
        -------
        dict from variable to state

        Examples
        --------
        >>> from bnlab import datasets
        >>> datasets.network("asia").most_probable({"dysp": "yes"}, ["bronc", "lung"])
        {'bronc': 'yes', 'lung': 'no'}
        """
        parts = self._parts
        nodes = list(range(len(parts.nodes))) if variables is None else parts.indices(variables)
        codes = questions.most_probable(read_evidence(parts, evidence), nodes)
        if codes is None:
            raise impossible(evidence)
        return {parts.nodes[node].name: parts.nodes[node].states[code] for node, code in zip(nodes, codes, strict=True)}

    def sample(self, n: int, seed: int = 0, *, evidence: Findings = None, do: Findings = None) -> pd.DataFrame:
        """Draw cases from the network, or from its posterior.

        Parameters
        ----------
        n : int
            The number of cases.
        seed : int, default 0
        evidence, do : dict, optional
            As in `query`.

        Returns
        -------
        DataFrame
            A row for each case, and a Categorical for each variable.

        Examples
        --------
        >>> from bnlab import datasets
        >>> datasets.network("asia").sample(2, evidence={"lung": "yes"})["either"].tolist()
        ['yes', 'yes']
        """
        nodes = self._parts.nodes
        n = check_integer("n", n, 0, min(MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS // len(nodes)))
        codes = questions.sample(read_evidence(self._parts, evidence, do), n, check_integer("seed", seed))
        if codes is None:
            raise impossible(evidence)
        return pd.DataFrame({node.name: node.decode(row) for node, row in zip(nodes, codes, strict=True)}, copy=False)

    def influence(
        self,
        target: Hashable,
        state: Any = None,
        *,
        evidence: Findings = None,
        method: str = "auto",
        samples: int = SAMPLES_EACH,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Compute how far seeing, and setting, each state of each other variable moves the target.

        Parameters
        ----------
        target : name
        state : optional
            The one state of the target to show.
        evidence : dict, optional
            What is known of the case already. An observed variable gets no rows.
        method, samples, seed
            As in `query`.

        Returns
        -------
        DataFrame
            The strongest rows come first. `seeing` and `setting` are changes in the probability of `target_state`.
            `path` says whether this network has a directed path from the variable to the target. `uncertain` marks a
            `setting` that rests on a reversible edge, or on the lack of a path in a network that was fitted to data.
            With evidence, `setting` needs no path: setting a cause of a finding changes what that finding says.

        Examples
        --------
        >>> from bnlab import datasets
        >>> datasets.network("cancer").influence("Cancer", "True").head(2).round(3)
          variable     state target_state  seeing  setting  uncertain   path
        0     Xray  positive         True   0.039     0.00      False  False
        1   Smoker      True         True   0.020     0.02      False   True
        """
        parts = self._parts
        node = self._parts.index(target)
        code = None if state is None else state_code(parts.nodes[node], state)
        reversible = [(parts.index(parent), parts.index(child)) for parent, child in self._reversible]
        table = influence_table(parts, reversible, read_evidence(parts, evidence), node, Method(method, samples, seed))
        if table is None:
            raise impossible(evidence)
        if self._n_cases is not None:  # the network may lack an edge that the world has
            table["uncertain"] |= ~table["path"]
        return (table if code is None else table[table.index == code]).reset_index(drop=True)

    def value_of_information(
        self,
        target: Hashable,
        evidence: Findings = None,
        *,
        method: str = "auto",
        samples: int = SAMPLES,
        seed: int = 0,
    ) -> pd.Series:
        """Rank the variables by how much seeing each would tell about the target.

        Parameters
        ----------
        target : name
        evidence, method, samples, seed
            As in `query`.

        Returns
        -------
        Series
            For each unseen variable its mutual information with the target, in nats. The largest comes first.

        Examples
        --------
        >>> from bnlab import datasets
        >>> datasets.network("cancer").value_of_information("Cancer", {"Smoker": "True"}).round(3).to_dict()
        {'Xray': 0.035, 'Dyspnoea': 0.008, 'Pollution': 0.001}
        """
        parts = self._parts
        how = Method(method, samples, seed)
        values = information_values(parts, read_evidence(parts, evidence), parts.index(target), how)
        if values is None:
            raise impossible(evidence)
        return values

    def edge_effects(self) -> pd.DataFrame:
        """Compute how far each parent moves its child, and which way.

        Returns
        -------
        DataFrame
            A row for each edge from `source` to `target`. `size`, from 0 to 1, is the probability that moves between
            the child's states when the parent changes from one state to another, and the other parents stay. It is a
            mean, in which states count by their chances. `sign` is 1 if the child rises with the parent and -1 if it
            falls; it is 0 unless both are ordered.

        Examples
        --------
        >>> pain = "dose", {0: {0: 0.2, 1: 0.8}, 1: {0: 0.7, 1: 0.3}}
        >>> Network.from_cpts({"dose": {0: 0.5, 1: 0.5}, "pain": pain}).edge_effects()
          source target  size  sign
        0   dose   pain   0.5    -1
        """
        return edge_effects(self._parts)

    # Questions about each row of a table

    def predict_proba(
        self,
        table: pd.DataFrame,
        variable: Hashable,
        *,
        method: str = "auto",
        samples: int = SAMPLES_EACH,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Compute a variable's posterior in each row, given the row's other cells.

        Parameters
        ----------
        table : DataFrame
            Missing values and absent columns are summed out. The variable's own column is not read. A number that is
            no state of its variable counts as the nearest one that is.
        variable : name
        method, samples, seed
            As in `query`, for each row.

        Returns
        -------
        DataFrame
            The table's index, and a column for each state.

        Examples
        --------
        >>> from bnlab import datasets
        >>> datasets.network("asia").predict_proba(pd.DataFrame({"bronc": ["yes", None]}), "smoke").round(3)
        smoke    yes     no
        0      0.667  0.333
        1      0.500  0.500
        """
        parts = self._parts
        node = self._parts.index(variable)
        check_table(table)
        nearest = table.copy(deep=False)
        for other in parts.nodes:
            if other.name in table.columns and other is not parts.nodes[node]:
                nearest[other.name] = nearest_seen(other, table[other.name])
        codes = self._encode(nearest, without=node)
        posteriors = self._predict(codes, table.index, node, Method(method, samples, seed))
        return pd.DataFrame(posteriors, table.index, parts.nodes[node].index.view(), copy=False)

    def predict(self, table: pd.DataFrame, variable: Hashable) -> pd.Series:
        """Predict a variable in each row, from the row's other cells.

        Parameters
        ----------
        table : DataFrame
            As in `predict_proba`.
        variable : name

        Returns
        -------
        Series
            Under the table's index: the `mean` of a number, and else the most probable state.

        Examples
        --------
        >>> from bnlab import datasets
        >>> datasets.network("asia").predict(pd.DataFrame({"bronc": ["yes", "no"]}), "smoke").tolist()
        ['yes', 'no']
        """
        node = self._parts.nodes[self._parts.index(variable)]
        posteriors = self.predict_proba(table, variable).to_numpy()
        if state_values(node) is None:
            return pd.Series(node.decode(posteriors.argmax(axis=1)), table.index, name=node.name)
        return pd.Series(in_own_unit(node, expected_value(node, posteriors)), table.index, name=node.name)

    def impute(self, table: pd.DataFrame) -> pd.DataFrame:
        """Fill the empty cells of each row with the states that are most probable together, given its other cells.

        Parameters
        ----------
        table : DataFrame
            A variable that has no column is summed out.

        Returns
        -------
        DataFrame
            A copy, in which every other cell is as it was. A variable with cut points is filled with an interval, and
            one that has the state "(missing)" is left alone.

        Examples
        --------
        >>> from bnlab import datasets
        >>> datasets.network("asia").impute(pd.DataFrame({"smoke": [None, None], "bronc": ["yes", "no"]}))
          smoke bronc
        0   yes   yes
        1    no    no
        """
        parts = self._parts
        codes = self._encode(table)
        has_column = np.array([node.name in table.columns for node in parts.nodes])
        is_empty = (codes == MISSING) & has_column[:, None]
        rows = np.flatnonzero(is_empty.any(axis=0))
        if len(rows):
            method = Method(samples=SAMPLES_EACH)
            codes[:, rows] = questions.most_probable_rows(parts.arrays, codes[:, rows], has_column, method)
        is_impossible = (codes[has_column] == MISSING).any(axis=0)
        if is_impossible.any():
            raise _impossible_row(table.index[is_impossible.argmax()])
        filled = table.copy()
        for variable, empty, states in zip(parts.nodes, is_empty, codes, strict=True):
            if empty.any():
                filled[variable.name] = variable.fill(table[variable.name], np.flatnonzero(empty), states[empty])
        return filled

    def discretise(self, table: pd.DataFrame) -> pd.DataFrame:
        """Put a table's values into the network's states, for example to count its rows beside a query.

        Parameters
        ----------
        table : DataFrame

        Returns
        -------
        DataFrame
            The table's index, and a Categorical for each of its columns that is a variable.

        Examples
        --------
        >>> ages = Network.from_cpts({"age": {"<= 14": 0.2, "> 14": 0.8}})
        >>> ages.discretise(pd.DataFrame({"age": [4, 30, None]}))["age"].tolist()
        ['<= 14', '> 14', nan]
        """
        columns = zip(self._parts.nodes, self._encode(table), strict=True)
        return pd.DataFrame({node.name: node.decode(row) for node, row in columns if node.name in table}, table.index)

    def log_likelihood(self, table: pd.DataFrame) -> float:
        """Compute the natural logarithm of the probability of a table's rows.

        Parameters
        ----------
        table : DataFrame
            Each row counts for the cases that it stands for. Missing values and absent columns are summed out.

        Returns
        -------
        float

        Examples
        --------
        >>> from bnlab import datasets
        >>> round(datasets.network("asia").log_likelihood(pd.DataFrame({"smoke": ["yes", "no"]})), 3)
        -1.386
        """
        weights = updating.units_beside(self._parts, table).weights
        codes = self._encode(table)
        scored = np.ones(len(codes), bool)
        method = Method(samples=SAMPLES_EACH)
        logs = np.where(weights > 0, questions.row_posteriors(self._parts.arrays, codes, [], scored, method)[1], 0)
        if logs.min() == -math.inf:
            warn(f"Row {plain(table.index[logs.argmin()])!r} is impossible, so the log-likelihood is -inf.")
        return float((weights * logs).sum())

    def posteriors(self, codes: np.ndarray, target: int, support: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Compute a posterior for each of many cases that are coded already.

        Parameters
        ----------
        codes : array
            A row for each variable and a column for each case: the position of its state, or -1 if it is missing.
        target : int
            A position in `variables`. Its own codes are ignored.
        support : bool, default True
            If False, only the CPTs that bear on the target are read, and the second result covers those alone.

        Returns
        -------
        posteriors, log_evidence : arrays
            For each case the target's posterior, and log P(evidence). An impossible case gets zeros and -inf.

        Examples
        --------
        >>> coin = Network.from_cpts({"side": {"heads": 0.5, "tails": 0.5}})
        >>> coin.posteriors(np.array([[-1]]), 0)
        (array([[0.5, 0.5]]), array([0.]))
        """
        codes = validation.checked_codes(codes, self._parts.sizes)
        query = [check_integer("target", target, 0, len(codes) - 1)]
        scored = np.full(len(codes), support, bool)
        return questions.row_posteriors(self._parts.arrays, codes, query, scored, Method(samples=SAMPLES_EACH))

    def _encode(self, table: pd.DataFrame, without: int | None = None) -> np.ndarray:
        """The table's codes. The column of the node `without` is not read, so it may hold anything."""
        check_table(table)
        validation.check_columns(table, self.variables)
        absent = Variable(object(), ())
        return encode_table(table, [absent if i == without else node for i, node in enumerate(self._parts.nodes)])

    def _predict(self, codes: np.ndarray, index: pd.Index, node: int, method: Method) -> np.ndarray:
        net = self._parts.arrays
        positions: Any = slice(None)
        if (codes[self._parts.blanket(node)] == MISSING).any():  # else a row costs less than finding its repeats
            codes, positions = distinct_cases(codes)
        posteriors, log_evidence = questions.row_posteriors(net, codes, [node], net.has_zero, method)
        if np.isinf(log_evidence).any():
            raise _impossible_row(index[log_evidence[positions].argmin()])
        return posteriors[positions]

    # Pictures

    def plot(
        self,
        evidence: Findings = None,
        *,
        do: Findings = None,
        focus: Any = None,
        target: Hashable | None = None,
        labels: Labels = None,
        effects: bool = False,
    ) -> "plots.Graph":
        """Draw the graph.

        Parameters
        ----------
        evidence, do : dict, optional
            As in `query`. With either of them, even `{}`, each variable shows its posterior as bars.
        focus : name or list of names, optional
            Only the neighbourhood of these variables is drawn.
        target : name, optional
            A variable to mark.
        labels : dict, optional
            The text to show for a variable, in place of its name.
        effects : bool, default False
            Draw each edge as wide as its size in `edge_effects`, with a colour and a dash for its sign.

        Returns
        -------
        Graph
            A notebook displays it, and `.save(path)` writes it to a file.

        Examples
        --------
        >>> from bnlab import datasets
        >>> datasets.network("asia").plot({"xray": "yes"})
        <Graph of 8 variables and 8 edges>
        """
        if target is not None:
            self._parts.index(target)
        has_bars = evidence is not None or do is not None
        return plots.network_graph(
            self.variables,
            self.edges,
            cpt=self.cpt,
            reversible=self.reversible,
            posteriors=self.marginals(evidence, do=do) if has_bars else None,
            evidence=known(evidence),
            do=known(do),
            focus=focus,
            target=target,
            effects=self.edge_effects() if effects else None,
            labels=check_labels(labels, self._labels),
        )

    def plot_influence(
        self, target: Hashable, state: Any = None, *, evidence: Findings = None, labels: Labels = None
    ) -> "Figure":
        """Draw the strongest rows of `influence` as bars. A state that fewer than ten cases hold gets none.

        Parameters
        ----------
        target : name
        state : optional
            The state of the target whose probability is moved. By default the bars show the mean of a number of
            more than two states, the top of any other scale, and else the rarest state.
        evidence : dict, optional
            What is known of the case already.
        labels : dict, optional
            As in `plot`.

        Returns
        -------
        plotly Figure

        Examples
        --------
        >>> from bnlab import datasets
        >>> figure = datasets.network("asia").plot_influence("lung")
        """
        variable = self._parts.nodes[self._parts.index(target)]
        marginals = self.marginals(evidence, samples=SAMPLES_EACH)
        if state is None:
            state = state_to_plot(variable, self.query(target).to_numpy())
        else:
            state = variable.states[state_code(variable, state)]
        table = self.influence(target, state, evidence=evidence)
        if state is None:
            table = influence_on_mean(table, variable)
        if self._n_cases is not None:
            shares = [
                marginals[name].to_dict()[seen] for name, seen in zip(table["variable"], table["state"], strict=True)
            ]
            table = table[np.multiply(shares, self._n_cases) >= FEW_CASES]
        return plots.influence(table, target, state, labels=check_labels(labels, self._labels))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return self.plot()._repr_mimebundle_(**options) | {"text/plain": repr(self)}

    def __repr__(self) -> str:
        size = f"{counted(len(self.variables), 'variable')} and {counted(len(self.edges), 'edge')}"
        return f"<Network of {size}: {listing(self.variables, 8)}>"

    # A value, like a number or a tuple

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A network cannot be changed. Make another with with_cpt, fit or Network.from_cpts.")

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
        return Network.from_record, (to_record(self),)

    @staticmethod
    def from_record(record: Record) -> "Network":
        """What a pickle calls. Stored pickles hold this name and the order of a record's fields, so both must stay."""
        return from_record(record)

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name != "from_record"]


def _as_series(posterior: np.ndarray, states: pd.Index, method: Method) -> pd.Series:
    series = pd.Series(posterior, states, name="probability", copy=False)
    if method.standard_error:
        series.attrs["standard_error"] = method.standard_error
    return series


def _impossible_row(label: Any) -> InputError:
    return InputError(f"Row {plain(label)!r} is impossible: the network gives it probability 0. Correct it or drop it.")


def parts_of(network: Network) -> Parts:
    """The network's variables, parents and CPTs by position. This is how the rest of the package reads them."""
    return network._parts


def from_record(record: Record) -> Network:
    """The network that a format has read."""
    positions = {node.name: position for position, node in enumerate(record.nodes)}
    return Network(
        [
            Variable(node.name, tuple(node.states), tuple(node.cuts), node.ordered, tuple(node.means))
            for node in record.nodes
        ],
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
        Node(node.name, node.states, tuple(parts.names(parents)), cpt, node.cut_points, node.ordered, node.means)
        for node, parents, cpt in zip(parts.nodes, parts.parents, parts.cpts, strict=True)
    )
    return Record(nodes, tuple(network.reversible), network.n_cases, network.labels)


def read_network(path: Any) -> Network:
    """Read a network from a file.

    Parameters
    ----------
    path : path, file object or bytes
        bnlab's JSON, BIF, XMLBIF, or a file of Hugin, GeNIe or Netica; each also gzipped. The content tells the format.

    Returns
    -------
    Network

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Network.from_cpts({"side": {"heads": 0.5, "tails": 0.5}}).save(f"{folder}/coin.bif")
    ...     read_network(f"{folder}/coin.bif")
    <Network of 1 variable and 0 edges: side>
    """
    return from_record(formats.read_record(path))


def as_network(source: Any) -> Network:
    """Get the network that an object holds.

    Parameters
    ----------
    source : Network, pgmpy model, result of `learn`, or fitted classifier

    Returns
    -------
    Network

    Examples
    --------
    >>> from bnlab import datasets, learn
    >>> as_network(learn(datasets.network("cancer").sample(100), "hill_climb")).variables
    ['Pollution', 'Smoker', 'Cancer', 'Xray', 'Dyspnoea']
    """
    for candidate in (source, getattr(source, "network", None), getattr(source, "network_", None)):
        if isinstance(candidate, Network):
            return candidate
    if any(kind.__module__.startswith("pgmpy.") for kind in type(source).__mro__):
        return Network.from_pgmpy(source)
    raise InputError(
        f"Expected a network, not {type(source).__name__}. Get one from learn, fit, read_network or Network.from_cpts."
    )
