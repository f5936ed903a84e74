"""The classifier, as scikit-learn expects one."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from bnlab.classify.explanation import Explanation, explain
from bnlab.classify.methods import ALL_METHODS, FIXED, WHOLE, Learned, learn_network
from bnlab.classify.training import TrainingTable, as_table, check_lengths, has_names, units_of
from bnlab.data.cases import Bins, encode_table
from bnlab.data.units import RESERVED
from bnlab.errors import InputError, check_choice, check_integer, listing, warn
from bnlab.evolution.parallel import limits, run_all
from bnlab.evolution.settings import NAMES, Cross, Mutate, Select, Settings
from bnlab.network.model import parts_of

MAX_NETWORKS = 1_000


class BNClassifier(ClassifierMixin, BaseEstimator):
    """A Bayesian network that predicts a class. It takes text, numbers, dates and missing values as they come.

    Parameters
    ----------
    method : str, default "selective"
        "selective" aims at probabilities that can be taken at face value. "outcome" is the network of
        `learn(table, outcome=the class)`, and "network" that of `learn(table)`. "ch-ga", "mb-ga" and "rmb-ga" are the
        GAs of Sierra and Larrañaga. "naive" is naive Bayes, and "tan" adds a tree over its features.
    n_networks : int, default 1
        How many networks are learned. The prediction is their mean.
        Only "selective" and the paper's GAs have several. After the first, each cuts its numbers under random weights.
    max_parents : int, None or "auto", default "auto"
        The most parents of a variable, the class among them. "auto" is 4, or no limit for "outcome" and "network".
    required, forbidden : list of (parent, child), optional
        Edges that the network must have, and must not have. The class has the name of y, or else "class".
        They overrule the shape of a method, except that required edges which "rmb-ga" rules out are refused.
    bins : int or dict, optional
        A number of quantiles, or cut points by column. By default the cut points are chosen with the class in view.
    missing : {"unknown", "state"}, default "unknown"
        As in `learn`, for "outcome" and "network". The other methods always take a missing value as a state.
    population, offspring, generations, crossover_rate, mutation_rate, tournament, patience : optional
        The settings of the GA, as in `learn`. None is the method's default. The work of "selective" is bounded by a
        count and not by the clock, so for a longer search raise `generations`.
    time_limit : float, optional
        Seconds for all the searches of one fit.
    n_jobs : int, optional
        The number of threads. By default there is one for each core.
    progress : bool, default True
        Whether a long fit shows a progress bar.
    select, cross, mutate : function, optional
        Operators from `bnlab.operators`, or your own.
    random_state : int, default 0
        The seed.

    Attributes
    ----------
    network_, networks_ : Network, list of Network
        The first network, and all of them.
    classes_ : ndarray
        The classes, sorted.
    predictors_ : list
        The features in the Markov blanket of the class, in any network.
    fitted_by_ : str
        Whether the first network's probabilities for the class come from "counting" or from "regression". A regression
        suits whole rows. A row that holds only a few of many related features stays too near to the prior, and one that
        lacks one of two features whose effects cancel goes too far from it. With more than two classes, P(class) can be
        some points off its share in the table.
    history_ : DataFrame
        The history of the first search, also where its blanket lost to the regression. "naive" and "tan" have no
        search, so theirs has no rows.
    evaluations_ : int
        How many individuals the searches evaluated, apart from the trial of a close call.

    Examples
    --------
    >>> from bnlab import datasets
    >>> table = datasets.titanic()
    >>> model = BNClassifier().fit(table.drop(columns="survived"), table["survived"])
    >>> model.predict(pd.DataFrame({"sex": ["female", "male"], "age": [30, 30], "class": ["1st", "3rd"]})).tolist()
    ['yes', 'no']
    """

    def __init__(
        self,
        method: str = "selective",
        *,
        n_networks: int = 1,
        max_parents: int | Literal["auto"] | None = "auto",
        required: Any = (),
        forbidden: Any = (),
        bins: Bins = None,
        missing: str = "unknown",
        population: int | None = None,
        offspring: int | None = None,
        generations: int | None = None,
        crossover_rate: float | None = None,
        mutation_rate: float | None = None,
        tournament: int | None = None,
        patience: int | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        progress: bool = True,
        select: Select | None = None,
        cross: Cross | None = None,
        mutate: Mutate | None = None,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.n_networks = n_networks
        self.max_parents = max_parents
        self.required = required
        self.forbidden = forbidden
        self.bins = bins
        self.missing = missing
        self.population = population
        self.offspring = offspring
        self.generations = generations
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.tournament = tournament
        self.patience = patience
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.progress = progress
        self.select = select
        self.cross = cross
        self.mutate = mutate
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Discretise the numbers, search for a structure and estimate its CPTs.

        Parameters
        ----------
        X : DataFrame of pandas or polars, or array
            The features. The columns `sample_weight`, `sample_count` and `sample_group` say what a row stands for.
        y : array-like
            The class of each row.
        sample_weight : array-like, optional
            How much each row matters beside the others. It is read as a column `sample_weight` is: the scale changes
            nothing, except in a plain table of counts. To count a row several times, give X a column `sample_count`.

        Returns
        -------
        BNClassifier
            This classifier, fitted.

        Examples
        --------
        >>> X = pd.DataFrame({"test": ["+", "+", "-", "-"]})
        >>> model = BNClassifier("naive").fit(X, ["ill", "well", "ill", "well"], sample_weight=[90, 10, 20, 80])
        >>> model.network_.edges
        [('class', 'test')]
        """
        settings = {name: getattr(self, name) for name in NAMES if name != "seed"}
        with limits(Settings.of({}, settings).time_limit):
            table = as_table(X, sample_weight)
            training = TrainingTable.read(table, y, self.bins, self.missing)
            learned = self._learn(training, settings)

        self.classes_ = training.classes
        self.networks_ = [one.network for one in learned]
        self.network_, self.history_, self.fitted_by_ = learned[0]
        self.evaluations_ = sum(max(one.history["evaluations"], default=0) for one in learned)
        used = {name for network in self.networks_ for name in network.markov_blanket(training.cases.names[-1])}
        self.predictors_ = [name for name in self.network_.variables if name in used]
        self._remember_columns(table, has_names(X))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, for each row of X. Missing values and unseen states are summed out.

        Examples
        --------
        >>> model = BNClassifier("naive").fit([["+"], ["-"]], ["ill", "well"], sample_weight=[10, 30])
        >>> model.predict_proba([["+"], [None]]).round(2).tolist()
        [[0.95, 0.05], [0.25, 0.75]]
        """
        table = self._read(X)
        target = len(self.network_.variables) - 1
        mean = np.zeros((len(table), len(self.classes_)))
        for network in self.networks_:
            codes = encode_table(table, parts_of(network).nodes, unseen_is_missing=True)
            mean += network.posteriors(codes, target, support=False)[0] / len(self.networks_)
        return mean

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row of X.

        Examples
        --------
        >>> BNClassifier("naive").fit([["+"], ["-"]], ["ill", "well"]).predict([["-"]]).tolist()
        ['well']
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the cases that are classified right. In a survival table only the known outcomes count.

        The weights are read as in `fit`.

        Examples
        --------
        >>> model = BNClassifier("naive").fit([["+"], ["-"]], ["ill", "well"])
        >>> model.score([["+"], ["+"]], ["ill", "well"], sample_weight=[3, 1])
        0.75
        """
        table = as_table(X, sample_weight)
        truth = np.ravel(np.asarray(y, object))
        check_lengths(table, truth)
        labelled = table.copy(deep=False)
        target = self.network_.variables[-1]
        labelled[target] = pd.Categorical(pd.factorize(truth)[0])
        weights = units_of(labelled, target).scoring_weights
        if not weights.any():
            raise InputError("Every patient in X is censored, so there is no known outcome to score.")
        return float(np.average(self.predict(X) == truth, weights=weights))

    def explain(self, row: Any, label: Any = None) -> Explanation:
        """How far each feature of one row moved the odds of a class.

        The features are revealed one at a time, parents first. An effect that two have only together goes to the later.

        Parameters
        ----------
        row : dict, Series, list or table of one row
            The features.
        label : optional
            The class to explain. By default it is the predicted one.

        Returns
        -------
        Explanation
            It has `.table`, `.prior`, `.probability` and `.plot()`.

        Examples
        --------
        >>> from bnlab import datasets
        >>> table = datasets.titanic()
        >>> model = BNClassifier("naive").fit(table[["sex", "class"]], table["survived"])
        >>> model.explain({"sex": "female", "class": "3rd"})
        yes: 60%, from 38% with no feature seen
        feature  state  log_odds
            sex female     +1.46
          class    3rd     -0.59
        """
        table = self._read(self._one_row(row))
        if len(table) != 1:
            raise InputError(f"explain takes one row, not {len(table):,}. Pass X.iloc[0] for the first.")
        nodes = [parts_of(network).nodes for network in self.networks_]
        code = nodes[0][-1].code(self.predict(table)[0] if label is None else label)
        return explain(self.networks_, [encode_table(table, own, unseen_is_missing=True)[:, 0] for own in nodes], code)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _learn(self, training: TrainingTable, settings: dict[str, Any]) -> list[Learned]:
        """The networks. They are learned side by side, and share the time limit."""
        method = check_choice("method", self.method, ALL_METHODS)
        seed = self._seed()
        asked = check_integer("n_networks", self.n_networks, 1, MAX_NETWORKS)
        count = 1 if method in (*FIXED, *WHOLE) else asked
        given = Settings.of({}, settings)
        if count > 1:
            settings = settings | {"n_jobs": 1, "progress": False}
        knowledge = {"required": self.required, "forbidden": self.forbidden, "max_parents": self.max_parents}
        runs = [partial(learn_network, training, method, knowledge, settings, seed, k) for k in range(count)]
        return run_all(runs, "Network", given.n_jobs, given.progress and count > 1)

    def _seed(self) -> int:
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState):
            return int(check_random_state(self.random_state).randint(2**31))
        return check_integer("random_state", self.random_state)

    def _remember_columns(self, table: pd.DataFrame, named: bool) -> None:
        self._columns = [name for name in table.columns if name not in RESERVED]
        self._named = named
        self.n_features_in_ = len(self._columns)
        self.__dict__.pop("feature_names_in_", None)
        if named and all(isinstance(name, str) for name in self._columns):
            self.feature_names_in_ = np.array(self._columns, object)

    def _read(self, X: Any) -> pd.DataFrame:
        """New rows under the names of the features: by name if both tables have names, and else by position."""
        check_is_fitted(self)
        table = as_table(X)
        absent = [name for name in self.predictors_ if name not in table.columns]
        if has_names(X) and any(name in table.columns for name in self._columns):
            if absent:
                warn(f"X has no column {listing(map(repr, absent))}. What is absent is summed out.")
            return table
        if has_names(X) and self._named:
            raise InputError(f"X has none of the columns that the classifier knows: {listing(self._columns)}.")
        table = table.drop(columns=list(RESERVED), errors="ignore")
        if table.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {table.shape[1]} features, but BNClassifier is expecting {self.n_features_in_} features as "
                "input. Pass the columns that it was fitted on."
            )
        return table.set_axis(self._columns, axis=1)

    @staticmethod
    def _one_row(row: Any) -> Any:
        if isinstance(row, Mapping | pd.Series):
            return pd.DataFrame([dict(row)])
        return [row] if np.ndim(row) == 1 else row
