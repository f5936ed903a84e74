import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import bnlab
from bnlab import BNClassifier, InputError
from bnlab.classify import training
from bnlab.errors import InputWarning

EXPECTED_TO_FAIL = {
    "check_sample_weight_equivalence_on_dense_data": "Rows of weight 0 help to decide how a column is read."
}


@parametrize_with_checks([BNClassifier()], expected_failed_checks=lambda _: EXPECTED_TO_FAIL)
def test_the_classifier_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_works_in_a_pipeline_a_grid_search_and_a_pickle():
    X, y = load_wine(return_X_y=True)
    grid = {"bnclassifier__method": ["selective", "tan"]}
    search = GridSearchCV(make_pipeline(StandardScaler(), BNClassifier()), grid, cv=3, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.9
    assert (pickle.loads(pickle.dumps(search)).predict_proba(X) == search.predict_proba(X)).all()


def test_the_network_gives_the_same_probabilities_also_from_a_file(model, titanic, tmp_path):
    X, y = titanic
    model.fit(X, y).network_.save(tmp_path / "model.json")
    X = X.assign(sex=X["sex"].mask(X.index % 7 == 0))
    from_file = bnlab.read_network(tmp_path / "model.json").predict_proba(X, "survived")
    assert list(from_file) == model.classes_.tolist() == ["no", "yes"]
    assert from_file.to_numpy() == pytest.approx(model.predict_proba(X))


def test_required_and_forbidden_edges_hold(model, titanic):
    required, forbidden = [("sex", "survived"), ("class", "age")], [("survived", "age"), ("sex", "class")]
    edges = set(model.set_params(required=required, forbidden=forbidden).fit(*titanic).network_.edges)
    assert edges >= set(required)
    assert not edges & set(forbidden)


def test_a_column_of_weights_is_a_weight_and_no_feature(model, titanic):
    X, y = titanic
    weights = np.where(y == "yes", 2.5, 0.5)
    weighted = X.assign(sample_weight=weights)
    assert model.fit(weighted, y).network_ == clone(model).fit(X, y, sample_weight=weights).network_
    assert model.feature_names_in_.tolist() == list(X)
    assert model.network_.query("survived")["yes"] == pytest.approx(2500 / 3309, abs=0.02)
    assert model.score(weighted, y) == pytest.approx(np.average(model.predict(X) == y, weights=weights))


def test_any_small_table_gives_probabilities(model):
    X = pd.DataFrame({0: [1, "u", True], "a b": [1.5, None, 2.5], ("c", 1): "same"})
    for rows, y in ((X, ["p", "q", "r"]), (X, ["p"] * 3), (X[:1], [7])):
        assert model.fit(rows, y).predict_proba(X).sum(axis=1) == pytest.approx(1)


def test_a_gap_is_a_state_only_where_training_had_gaps_and_what_is_unseen_is_summed_out(titanic):
    model = BNClassifier("tan").fit(*titanic)
    rows = pd.DataFrame({"sex": [None, "robot"], "age": [None, None], "class": "1st"})
    expected = model.network_.query("survived", {"age": "(missing)", "class": "1st"}).to_numpy()
    assert model.predict_proba(rows) == pytest.approx(np.array([expected, expected]))
    with pytest.warns(InputWarning, match="no column 'sex'"):
        assert model.predict_proba(rows.drop(columns="sex"))[0] == pytest.approx(expected)


def test_columns_are_found_by_name_and_in_an_array_by_position(titanic):
    X, y = titanic
    model = BNClassifier().fit(X, y)
    assert (model.predict_proba(X.iloc[:, ::-1].assign(extra=1)) == model.predict_proba(X)).all()
    assert (model.predict_proba(X.to_numpy()) == model.predict_proba(X)).all()
    assert model.predict(X[:0]).shape == (0,)
    with pytest.raises(InputError, match="none of the columns"):
        model.predict(X.rename(columns=str.upper))


def test_several_networks_differ_and_predict_their_mean():
    X, y = load_wine(return_X_y=True, as_frame=True)
    model = BNClassifier(n_networks=3).fit(X, y)
    assert len(set(model.networks_)) == 3
    assert model.network_ == BNClassifier().fit(X, y).network_
    assert model.predict_proba(X) == pytest.approx(np.mean([n.predict_proba(X, "target") for n in model.networks_], 0))


def test_the_seed_alone_decides_the_network(model, titanic):
    assert model.set_params(n_jobs=1).fit(*titanic).network_ == clone(model).set_params(n_jobs=2).fit(*titanic).network_


def test_the_history_follows_the_settings(titanic):
    model = BNClassifier("mb-ga", population=5, offspring=4, generations=3).fit(*titanic)
    assert model.history_["evaluations"].tolist() == [5, 9, 13, 17]
    assert model.history_["best"].is_monotonic_increasing
    assert len(BNClassifier(time_limit=0).fit(*titanic).history_) == 1


def test_a_long_table_is_searched_on_a_sample_and_fitted_on_all_rows(titanic, monkeypatch):
    monkeypatch.setattr(training, "MAX_SEARCH_ROWS", 101)
    X, y = titanic[0].assign(ticket=np.random.default_rng(0).random(1309)), titanic[1]  # no two rows are alike
    model = BNClassifier("mb-ga", generations=2).fit(X, y)
    assert 101 * model.history_["best"].max() == pytest.approx(round(101 * model.history_["best"].max()))
    assert BNClassifier().fit(*titanic).network_.query("survived")["yes"] == pytest.approx(500 / 1309, abs=1e-4)


def test_an_identifier_is_left_out_with_a_warning(titanic):
    X, y = titanic
    with pytest.warns(InputWarning, match="'name' is left out"):
        model = BNClassifier().fit(X.assign(name=[f"passenger {k}" for k in X.index]), y)
    assert "name" not in model.network_.variables


def test_the_class_gives_way_to_a_feature_of_its_name(titanic):
    assert BNClassifier().fit(titanic[0], titanic[1].to_numpy()).network_.variables == ["sex", "age", "class", "class_"]


@pytest.mark.parametrize("n_networks", [1, 3])
def test_the_moves_of_an_explanation_add_up_to_the_prediction(titanic, n_networks):
    X, y = titanic
    model = BNClassifier(n_networks=n_networks).fit(X, y)
    explanation = model.explain(X.iloc[0])
    probability = model.predict_proba(X[:1])[0, 1]
    assert (explanation.label, set(explanation.table["feature"][:2])) == ("yes", {"sex", "class"})
    assert explanation.table["log_odds"].sum() == pytest.approx(
        np.log(probability / (1 - probability) * 809 / 500), abs=1e-3
    )
    assert model.explain(X[:1], "no").table["log_odds"].tolist() == pytest.approx(-explanation.table["log_odds"])
    assert explanation.plot().data


def test_in_naive_bayes_a_move_is_the_log_likelihood_ratio(titanic):
    model = BNClassifier("naive").fit(*titanic)
    moves = model.explain(["male", 30, "steerage"], "yes").table.set_index("feature")["log_odds"]
    male = model.network_.cpt("sex")["male"].to_numpy()
    assert moves["sex"] == pytest.approx(np.log(male[1] / male[0]))
    assert "class" not in moves


def test_a_row_of_which_nothing_is_known_is_explained_by_the_prior(titanic):
    explanation = BNClassifier().fit(titanic[0][["sex"]], titanic[1]).explain({"sex": None})
    assert explanation._repr_mimebundle_() == {"text/plain": "no: 62%, from 62% with no feature seen\n"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "naiv"}, "Did you mean 'naive'"),
        ({"n_networks": 0}, "n_networks"),
        ({"method": "naive", "population": 1}, "population"),
        ({"random_state": "a"}, "random_state"),
        ({"max_parents": -1}, "max_parents"),
        ({"required": [("sex", "survive")]}, "Did you mean 'survived'"),
        ({"required": [("sex", "age"), ("age", "sex")]}, "cycle"),
        ({"bins": {"survived": [1]}}, "bins names the class"),
        ({"bins": {"agee": [1]}}, "Did you mean 'age'"),
    ],
)
def test_a_bad_argument_is_named(titanic, options, message):
    with pytest.raises(InputError, match=message):
        BNClassifier(**options).fit(*titanic)


def test_bad_data_is_named(titanic):
    X, y = titanic
    wide = pd.DataFrame({"code": pd.Categorical(range(5000))})
    for arguments, message in [
        ((X, y[1:]), "1,309 rows and y has 1,308"),
        ((X, y.mask(y.index == 4)), "'survived' is empty in row 4"),
        ((X[["sex"]], X["age"].fillna(30)), "continuous"),
        ((X.assign(survived=y), y), "holds the class itself"),
        ((X.assign(sample_weight=X.index / 7), y, np.ones(1309)), "Keep one of the two"),
        ((X, y, -np.ones(1309)), "A weight is a number of at least 0"),
        ((wide, np.arange(5000)), "The CPT of 'code'"),
    ]:
        with pytest.raises(InputError, match=message):
            BNClassifier().fit(*arguments)
    with pytest.raises(InputError, match="one row"):
        BNClassifier("naive").fit(X, y).explain(X)


def test_a_polars_table_is_read_by_name(titanic):
    X, y = titanic
    frame = pl.from_pandas(X)
    model, expected = BNClassifier().fit(frame, pl.from_pandas(y)), BNClassifier().fit(X, y)
    assert model.network_ == expected.network_
    assert model.feature_names_in_.tolist() == list(X)
    for fitted in (model, expected):
        assert (fitted.predict_proba(frame.select(frame.columns[::-1])) == expected.predict_proba(X)).all()
    assert model.explain(frame[:1]).probability == expected.explain(X[:1]).probability
    with pytest.raises(InputError, match="none of the columns"):
        model.predict(frame.rename(str.upper))


def test_a_count_below_one_is_a_part_of_a_case():
    X, y = pd.DataFrame({"x": list("aabb") * 5, "sample_count": 0.2}), list("ppqq") * 5
    model = BNClassifier("naive").fit(X, y)
    assert model.network_.n_cases == pytest.approx(4)
    assert model.predict_proba([["a"]])[0, 0] == pytest.approx((2 + 1) / (2 + 2))


@pytest.mark.parametrize(("method", "outcome"), [("outcome", "survived"), ("network", None)])
def test_two_methods_give_the_networks_that_learn_finds(titanic, method, outcome):
    table = bnlab.datasets.titanic()[["sex", "age", "class", "survived"]]
    model, network = BNClassifier(method).fit(*titanic), bnlab.learn(table, outcome=outcome).network
    assert model.network_ == network
    assert model.predict_proba(table) == pytest.approx(network.predict_proba(table, "survived").to_numpy())


UNUSUAL = {
    "period": lambda k: pd.Series([pd.Period("2020-01", "M") + step for step in k]),
    "decimal": lambda k: pd.Series([Decimal(step) / 10 for step in k]),
    "date": lambda k: pd.Series([datetime.date(2020, 1, 1) + datetime.timedelta(step) for step in k]),
    "timedelta": lambda k: pd.Series([datetime.timedelta(step) for step in k], dtype=object),
    "float32": lambda k: (pd.Series(k) / 10).astype("float32"),
    "sparse": lambda k: (pd.Series(k) / 10).astype(pd.SparseDtype(float)),
    "arrow date": lambda k: UNUSUAL["date"](k).astype("date32[pyarrow]"),
}


@pytest.mark.parametrize("method", ["selective", "outcome"])
@pytest.mark.parametrize("n_values", [4, 40])
@pytest.mark.parametrize("kind", UNUSUAL)
def test_a_value_of_an_unusual_type_is_read_alike_in_fitting_and_in_predicting(kind, n_values, method):
    steps = list(range(n_values)) * (120 // n_values)
    X, y = pd.DataFrame({"x": UNUSUAL[kind](steps)}), np.array(steps) >= n_values // 2
    assert BNClassifier(method).fit(X, y).score(X, y) == 1


def test_single_precision_and_double_precision_are_one_value():
    X, y = pd.DataFrame({"dose": [0.1, 0.2] * 20}), [False, True] * 20
    model = BNClassifier().fit(X.astype("float32"), y)
    assert model.network_.states["dose"] == [0.1, 0.2]
    assert model.score(X, y) == 1


def test_a_raw_number_finds_its_interval_of_pandas_cut():
    ages = pd.DataFrame({"age": np.arange(1, 91) + 0.5})
    model = BNClassifier().fit(ages.assign(age=pd.cut(ages["age"], [0, 30, 60, 100])), ages["age"].between(30, 60))
    assert len(model.network_.states["age"]) == 3
    assert model.score(ages, ages["age"].between(30, 60)) == 1
