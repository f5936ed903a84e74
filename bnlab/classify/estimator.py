"""The classifier, as scikit-learn expects one."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from bnlab.classify.explanation import Explanation, explain
from bnlab.classify.features import TrainingTable, as_table, class_name, read_classes, row_weights
from bnlab.classify.methods import FIXED, METHODS, learn_network
from bnlab.data.cases import WEIGHT, Bins, encode_table, usable_columns
from bnlab.data.columns import Column
from bnlab.data.variable import Variable, plain
from bnlab.errors import InputError, check_choice, check_integer, check_number, listing, warn
from bnlab.evolution.parallel import limits, run_all
from bnlab.evolution.settings import NAMES, Cross, Mutate, Select, Settings
from bnlab.network.model import Network, parts_of

MAX_NETWORKS = 1_000


class BNClassifier(ClassifierMixin, BaseEstimator):
    """A Bayesian network that predicts a class. It takes text, numbers, dates and gaps as they come.

    Args:
        method: "selective", "ch-ga", "mb-ga", "rmb-ga", "naive" or "tan".
        n_networks: How many searches are run. The prediction is the mean of their fittest networks.
        max_parents: The most parents of one variable, the class included.
        required, forbidden: Lists of (parent, child). The class has the name of y, or else "class".
        bins: Cut points for some columns, or a count of quantiles, in place of cuts with the class in view.
        population, offspring, generations, crossover_rate, mutation_rate, tournament, patience, time_limit, n_jobs,
        progress, select, cross, mutate: The settings of every GA. None is the method's default.

    Attributes:
        network_, networks_: The first network, and all of them.
        history_: The history of the first search. "naive" and "tan" have none, so theirs has no rows.
        predictors_: The features in the Markov blanket of the class, in any network.
        evaluations_: How many individuals the searches evaluated.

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
        max_parents: int | None = 4,
        required: Any = (),
        forbidden: Any = (),
        bins: Bins = None,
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
        """Cut the numbers, search for a structure and fit its tables. A column `sample_weight` holds weights."""
        table = as_table(X)
        weights = row_weights(table, sample_weight)
        weights = weights / min(weights[weights > 0].mean(), 1)  # shares of 1 would drown in the smoothing
        classes, labels = read_classes(y)
        _check_lengths(table, labels)
        label = Column(Variable(class_name(table, y), tuple(map(plain, classes.tolist()))), labels)
        features = usable_columns(table, weights, self.bins, "unknown")
        training = TrainingTable(table, features, label, weights, self.bins)
        with limits(self.time_limit and check_number("time_limit", self.time_limit)):
            learned = self._learn(training)

        self.classes_ = classes
        self.networks_ = [network for network, _ in learned]
        self.network_, self.history_ = learned[0]
        self.evaluations_ = sum(max(history["evaluations"], default=0) for _, history in learned)
        used = {name for network in self.networks_ for name in network.markov_blanket(label.variable.name)}
        self.predictors_ = [name for name in self.network_.variables if name in used]
        self._remember_columns(table, named=table is X)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """For each row the probability of each of `classes_`. Gaps and unseen states are summed out."""
        table = self._read(X)
        target = len(parts_of(self.network_).nodes) - 1
        mean = np.zeros((len(table), len(self.classes_)))
        for network in self.networks_:
            codes = encode_table(table, parts_of(network).nodes, unseen_is_missing=True)
            mean += network.posteriors(codes, target, support=False)[0] / len(self.networks_)
        return mean

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the cases that are classified right, by their weights."""
        table, truth = as_table(X), np.ravel(np.asarray(y, object))
        _check_lengths(table, truth)
        return float(np.average(self.predict(X) == truth, weights=row_weights(table, sample_weight)))

    def explain(self, row: Any, label: Any = None) -> Explanation:
        """How far each feature of one row moved the odds of the predicted class, or of `label`.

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
        code = parts_of(self.network_).nodes[-1].code(self.predict(table)[0] if label is None else label)
        cases = [
            encode_table(table, parts_of(network).nodes, unseen_is_missing=True)[:, 0] for network in self.networks_
        ]
        return explain(self.networks_, cases, code)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _learn(self, training: TrainingTable) -> list[tuple[Network, pd.DataFrame]]:
        """Each network with its history. They are learned side by side, and share the time limit."""
        method, seed = check_choice("method", self.method, METHODS), self._seed()
        asked = check_integer("n_networks", self.n_networks, 1, MAX_NETWORKS)
        count = 1 if method in FIXED else asked
        settings = {name: getattr(self, name) for name in NAMES if name != "seed"}
        given = Settings.of({}, settings)
        if count > 1:
            settings |= {"n_jobs": 1, "progress": False}
        knowledge = {"required": self.required, "forbidden": self.forbidden, "max_parents": self.max_parents}
        runs = [partial(learn_network, training, method, knowledge, settings, (seed, k)) for k in range(count)]
        return run_all(runs, "Network", given.n_jobs, given.progress and count > 1)

    def _seed(self) -> int:
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState):
            return int(check_random_state(self.random_state).randint(2**31))
        return check_integer("random_state", self.random_state)

    def _remember_columns(self, table: pd.DataFrame, named: bool) -> None:
        self._columns, self._named = [name for name in table.columns if name != WEIGHT], named
        self.n_features_in_ = len(self._columns)
        self.__dict__.pop("feature_names_in_", None)
        if named and all(isinstance(name, str) for name in self._columns):
            self.feature_names_in_ = np.array(self._columns, object)

    def _read(self, X: Any) -> pd.DataFrame:
        """New rows under the names of the features: by name if both tables have names, and else by position."""
        check_is_fitted(self)
        table = as_table(X)
        absent = [name for name in self.predictors_ if name not in table.columns]
        if table is X and any(name in table.columns for name in self._columns):
            if absent:
                warn(f"X has no column {listing(map(repr, absent))}. What is absent is summed out.")
            return table
        if table is X and self._named:
            raise InputError(f"X has none of the columns that the classifier knows: {listing(self._columns)}.")
        table = table.drop(columns=WEIGHT, errors="ignore")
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


def _check_lengths(table: pd.DataFrame, labels: np.ndarray) -> None:
    if len(table) != len(labels):
        raise InputError(f"X has {len(table):,} rows and y has {len(labels):,}. Give one class for each row.")
