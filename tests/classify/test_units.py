"""Classifiers learn from, and are tested on, the units that were sampled: not rows, and not amounts of weight."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

import bnlab
from bnlab import BNClassifier
from bnlab.classify import folds, training
from bnlab.classify.metrics import Predictions
from bnlab.errors import Argument, InputWarning

TITANIC = bnlab.datasets.titanic()


def compared(table, target="y", methods=("selective", "tan"), cv=3):
    return bnlab.compare_classifiers(table, target, methods=methods, cv=cv, n_jobs=1, progress=False)


def noise(seed, n_rows):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n_rows, 5)), columns=list("abcde")).assign(y=rng.permutation(n_rows) % 2)


def visits(seed):
    """Noise of 100 people, each measured six times with a little error."""
    table = noise(seed, 100).rename_axis("id").reset_index().iloc[np.arange(600) // 6]
    table[list("abcde")] += np.random.default_rng(seed).normal(0, 0.1, (600, 5))
    return table


def copies(seed):
    return pd.concat([noise(seed, 150)] * 4)


@pytest.mark.parametrize("repeated", [visits, copies])
def test_on_repeated_noise_the_cross_validated_accuracy_is_that_of_chance(repeated):
    with pytest.warns(InputWarning, match="read as the group|are copies"):
        found = [compared(repeated(seed)).table["accuracy"] for seed in range(4)]
    assert np.mean(found, axis=0) == pytest.approx([0.5] * 4, abs=0.06)
    careless = compared(repeated(0).drop(columns="id", errors="ignore").assign(sample_count=1))
    assert careless.table.loc["selective", "accuracy"] > 0.7


@pytest.mark.filterwarnings("ignore::bnlab.InputWarning")
def test_copied_rows_give_the_comparison_of_the_rows_themselves():
    pd.testing.assert_frame_equal(compared(copies(0)).table, compared(noise(0, 150)).table)


@pytest.mark.filterwarnings("ignore::bnlab.InputWarning")
def test_a_classifier_does_not_learn_its_people_by_heart():
    new, losses = noise(9, 1000), []
    for seed in range(4):
        table = visits(seed)
        model = BNClassifier().fit(table.drop(columns="y"), table["y"])
        losses.append(metrics.log_loss(new["y"], model.predict_proba(new)))
        assert model.network_.n_cases == pytest.approx(100)
    assert np.mean(losses) < np.log(2) + 0.02


def test_an_effect_within_people_is_found():
    rng, people = np.random.default_rng(0), np.arange(600) // 6
    X = pd.DataFrame({"dose": np.arange(600) % 2, "height": rng.normal(size=100)[people], "sample_group": people})
    y = rng.random(600) < expit(1.2 * X["dose"] + rng.normal(-0.6, 1.5, 100)[people])
    found = BNClassifier().fit(X, y).predict_proba(X)[:, 1]
    assert np.ptp(pd.Series(found).groupby(X["dose"]).mean()) == pytest.approx(
        np.ptp(y.groupby(X["dose"]).mean()), 0.25
    )


WEIGHTS = {
    "balanced": lambda y, rng: compute_sample_weight("balanced", y),
    "from 1 to 3": lambda y, rng: rng.uniform(1, 3, len(y)),
    "whole": lambda y, rng: rng.integers(1, 4, len(y)),
    "lognormal": lambda y, rng: rng.lognormal(0, 1, len(y)),
}


@pytest.mark.filterwarnings("ignore:Column .sample_weight. is read as weights")
@pytest.mark.parametrize("kind", WEIGHTS)
def test_with_uneven_weights_the_classifier_is_as_good_as_logistic_regression(kind):
    gaps = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(4000, 8))
        y = rng.random(4000) < expit(X[:, :3] @ [0.9, 0.7, -0.5] - 2)
        weights, found = WEIGHTS[kind](y, rng), []
        for model in (BNClassifier(), LogisticRegression()):
            chances = model.fit(X[:1000], y[:1000], weights[:1000]).predict_proba(X[1000:])[:, 1]
            measures = (metrics.roc_auc_score, metrics.log_loss)
            found.append([measure(y[1000:], chances, sample_weight=weights[1000:]) for measure in measures])
        gaps.append(np.subtract(*found))
    auc, log_loss = np.mean(gaps, axis=0)
    assert auc > -0.03
    assert log_loss < 0.015


@pytest.mark.parametrize("scale", [1e-4, 1000.5])
def test_the_scale_of_the_weights_changes_nothing(titanic, scale):
    weights = np.random.default_rng(0).uniform(1, 3, 1309)
    first, second = (BNClassifier().fit(*titanic, sample_weight=own) for own in (weights, scale * weights))
    assert second.predict_proba(titanic[0]) == pytest.approx(first.predict_proba(titanic[0]))
    assert second.network_.n_cases == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


def test_even_weights_give_the_comparison_without_weights():
    shares, plain = (compared(table, "survived").table for table in (TITANIC.assign(sample_weight=1 / 1309), TITANIC))
    pd.testing.assert_frame_equal(shares, plain)


@pytest.mark.parametrize("column", ["sample_count", "sample_weight"])
def test_a_table_of_counts_gives_the_classifier_of_its_rows(model, column):
    table = TITANIC.drop(columns="age")
    counts = table.value_counts().rename(column).reset_index()
    by_rows, by_counts = (clone(model).fit(one.drop(columns="survived"), one["survived"]) for one in (table, counts))
    assert by_counts.predict_proba(table) == pytest.approx(by_rows.predict_proba(table), abs=1e-4)
    assert by_counts.network_.n_cases == 1309


def test_so_it_does_where_the_search_takes_a_sample(monkeypatch):
    monkeypatch.setattr(training, "MAX_SEARCH_ROWS", 300)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((20_000, 9)) < 0.25).assign(age=rng.integers(20, 35, 20_000))
    table["y"] = (table[0] ^ table[1]) | (rng.random(20_000) < 0.1)
    counts = table.value_counts().rename("sample_count").reset_index()
    by_rows, by_counts = (BNClassifier().fit(one.drop(columns="y"), one["y"]) for one in (table, counts))
    assert by_counts.network_.edges == by_rows.network_.edges
    assert by_counts.predict_proba(table) == pytest.approx(by_rows.predict_proba(table))
    assert {0, 1} <= set(by_counts.predictors_)


def test_a_sample_of_a_few_large_groups_holds_them_all(monkeypatch):
    monkeypatch.setattr(training, "MAX_SEARCH_ROWS", 500)
    rng, clinics = np.random.default_rng(0), np.arange(20_000) // 800
    X = pd.DataFrame({"test": rng.integers(2, size=20_000), "region": clinics % 5, "sample_group": clinics})
    y = rng.random(20_000) < expit(2 * X["test"] + rng.normal(-1, 1, 25)[clinics])
    found = BNClassifier().fit(X, y).predict_proba(X)[:, 1]
    assert found[X["test"] == 1].mean() == pytest.approx(y[X["test"] == 1].mean(), abs=0.03)


def test_a_table_of_counts_gives_the_comparison_of_its_rows():
    counts = TITANIC.drop(columns="age").value_counts().rename("sample_count").reset_index()
    rows = counts.iloc[counts.index.repeat(counts["sample_count"])].drop(columns="sample_count")
    by_rows, by_counts = (compared(table, "survived") for table in (rows, counts))
    pd.testing.assert_frame_equal(by_counts.table, by_rows.table, atol=2e-3)
    pd.testing.assert_frame_equal(by_counts.calibration, by_rows.calibration, atol=2e-3)


@pytest.mark.parametrize("most_dealt", [1, 10_000])
def test_the_folds_of_counts_of_noise_do_not_share_their_noise(monkeypatch, most_dealt):
    monkeypatch.setattr(folds, "MAX_DEALT", most_dealt)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": np.arange(200) // 2, "y": np.arange(200) % 2, "sample_count": rng.poisson(20, 200)})
    result = compared(table.astype({"x": "category"}), methods=["naive"], cv=2)
    assert result.table.loc["naive", "log_loss"] > np.log(2)
    assert result.folds.query("method == 'naive'")["cases"].sum() == pytest.approx(table["sample_count"].sum())


def test_repeating_each_row_within_its_group_narrows_no_interval():
    rng = np.random.default_rng(0)
    truth = rng.uniform(0.1, 0.9, 400)
    once = Predictions.of_rows(np.column_stack([1 - truth, truth]), (rng.random(400) < truth).astype(int))
    repeated = Predictions.pool([once._replace(groups=np.arange(400))] * 6)
    assert repeated.calibration_slope() == pytest.approx(once.calibration_slope(), rel=0.1)
    ends = [own.calibration()[["low", "high"]].to_numpy() for own in (once, repeated)]
    assert ends[1] == pytest.approx(ends[0], abs=0.015)


def test_with_lognormal_weights_the_slopes_interval_holds_the_truth():
    rng, hits = np.random.default_rng(0), []
    for _ in range(100):
        truth = rng.uniform(0.1, 0.9, 1000)
        found = Predictions.of_rows(np.column_stack([1 - truth, truth]), (rng.random(1000) < truth).astype(int))
        slope, error = found._replace(weights=rng.lognormal(-0.5, 1, 1000)).calibration_slope()
        hits.append(abs(slope - 1) < 1.96 * error)
    assert np.mean(hits) >= 0.9


@pytest.mark.filterwarnings("ignore:The rows come from only")
def test_there_can_be_as_many_folds_as_groups_and_no_more():
    table = noise(0, 120).assign(sample_group=np.arange(120) % 6)
    assert compared(table, methods=["naive"], cv=6).folds["cases"].tolist() == [20] * 18
    with pytest.raises(bnlab.InputError, match="6 groups") as caught:
        compared(table, cv=7)
    assert caught.value.message.arguments == [Argument("cv", 7)]


def test_a_classifiers_network_knows_the_means_of_its_intervals(model, titanic):
    X, y = titanic[0].dropna(), titanic[1][titanic[0]["age"].notna()]
    network = model.fit(X, y).network_
    state = network.states["age"][0]
    assert network.mean("age", {"age": state}) == pytest.approx(X["age"][X["age"] <= float(state[3:])].mean())


def test_reserved_columns_stay_reserved_behind_a_column_transformer():
    rng = np.random.default_rng(0)
    age, death, lost = rng.exponential(size=(3, 300))
    patients = pd.DataFrame({"age": age, "years": np.minimum(death, lost), "died": death < lost})
    table = bnlab.survival_table(patients, "years", "died", horizon=1)
    X, y = table.drop(columns="survived"), table["survived"]
    scaling = make_column_transformer((StandardScaler(), ["age"]), remainder="passthrough")
    pipeline = make_pipeline(scaling.set_output(transform="pandas"), BNClassifier()).fit(X, y)
    assert pipeline[-1].network_.variables == ["standardscaler__age", "survived"]
    survivors = np.average(y == "yes", weights=X["sample_weight"])
    assert pipeline.predict_proba(X)[:, 1] == pytest.approx(survivors, abs=0.05)
