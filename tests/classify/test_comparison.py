import itertools
import signal
import threading
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

import bnlab
from bnlab.classify.folds import stratified_folds
from bnlab.classify.metrics import Predictions
from bnlab.errors import InputWarning

TITANIC = bnlab.datasets.titanic()


@pytest.mark.parametrize("table", [TITANIC.rename(columns={"survived": "target"}), load_iris(as_frame=True).frame])
def test_the_measures_are_scikit_learns_on_each_fold_with_its_weights(table):
    table = table.assign(sample_weight=np.random.default_rng(0).uniform(1, 3, len(table)))
    X, y, rows = table.drop(columns="target"), table["target"], []
    for train, test in StratifiedKFold(3, shuffle=True, random_state=5).split(X, y):
        model = bnlab.BNClassifier(random_state=5).fit(X.iloc[train], y.iloc[train])
        found, weights = model.predict_proba(X.iloc[test]), {"sample_weight": X["sample_weight"].iloc[test]}
        ranking = found[:, 1] if y.nunique() == 2 else found
        accuracy = metrics.accuracy_score(y.iloc[test], model.predict(X.iloc[test]), **weights)
        auc = metrics.roc_auc_score(y.iloc[test], ranking, multi_class="ovr", **weights)
        rows.append([accuracy, metrics.log_loss(y.iloc[test], found, **weights), auc, weights["sample_weight"].sum()])
    folds = np.array(rows)
    ours = bnlab.compare_classifiers(table, "target", methods=["selective"], cv=3, seed=5).table.loc["selective"]
    assert ours[["accuracy", "log_loss", "auc"]].tolist() == pytest.approx(np.average(folds[:, :3], 0, folds[:, 3]))
    assert ours[["accuracy_std", "log_loss_std", "auc_std"]].tolist() == pytest.approx(folds[:, :3].std(0, ddof=1))


def test_on_noise_every_method_stays_at_chance():
    rng, found = np.random.default_rng(0), []
    for _ in range(4):  # a single table can be 10 points off by luck
        table = pd.DataFrame(np.column_stack([rng.normal(size=(300, 4)), rng.integers(3, size=(300, 4))]))
        result = bnlab.compare_classifiers(table.assign(y=np.arange(300) % 2), "y", cv=3, generations=10, n_jobs=1)
        found.append(result.table["accuracy"])
        assert result.classifiers["mb-ga"].history_["best"].max() > 0.55  # what the search believed
    assert np.mean(found, axis=0) == pytest.approx([0.5] * 9, abs=0.05)


def test_the_result_holds_the_baseline_the_networks_and_their_distances():
    result = bnlab.compare_classifiers(TITANIC, "survived", methods=["naive", "tan", "rmb-ga"], cv=2, generations=1)
    share = 809 / 1309
    entropy = -share * np.log(share) - (1 - share) * np.log(1 - share)
    assert result.table.loc["majority", ["accuracy", "log_loss", "auc"]].tolist() == pytest.approx(
        [share, entropy, 0.5], abs=1e-4
    )
    assert result.table["evaluations"].tolist() == [0, 0, 60, 0, 0]
    assert result.predictors == ["sex", "age", "class"]
    assert result.hamming.loc["naive", ["naive", "tan"]].tolist() == [0, 2]
    assert result.networks["naive"].edges == [("survived", name) for name in result.predictors]
    assert "predicted from sex, age, class" in repr(result)
    assert result.plot().data
    tan = result.calibration[result.calibration["method"] == "tan"]
    assert np.average(tan["observed"], weights=tan["cases"]) == pytest.approx(1 - share)
    tan = result.roc[result.roc["method"] == "tan"]
    area = metrics.auc(tan["false_positive_rate"], tan["true_positive_rate"])
    assert area == pytest.approx(result.table.loc["tan", "auc"], abs=0.02)


def test_a_users_text_stays_text_in_the_page():
    result = bnlab.compare_classifiers(TITANIC.rename(columns={"sex": "<b>"}), "survived", methods="naive", cv=2)
    assert "&lt;b&gt;" in result._repr_html_()


def test_with_three_classes_the_majoritys_roc_curve_is_the_diagonal():
    table = bnlab.datasets.titanic()[["sex", "class"]]
    curve = bnlab.compare_classifiers(table, "class", methods=["naive"], cv=2).roc.query("method == 'majority'")
    np.testing.assert_allclose(curve["true_positive_rate"], curve["false_positive_rate"], atol=1e-9)


def test_a_class_of_one_row_and_rows_without_a_class_do_no_harm():
    table = TITANIC.assign(survived=["rescued", None, " ", *TITANIC["survived"][3:]], name=TITANIC.index.astype(str))
    with pytest.warns(InputWarning) as caught:
        result = bnlab.compare_classifiers(table, "survived", methods=["naive"], cv=3)
    assert [str(warning.message)[:26] for warning in caught] == [
        "Rows in which 'survived' i",
        "Column 'name' is left out:",
    ]
    assert result.table["log_loss"].between(0.4, 0.7).all()
    assert result.table.drop(index="majority").notna().all(axis=None)
    assert result.table.loc["majority"].isna().sum() == 2  # a constant has no calibration slope, nor its error


def test_threads_and_dask_give_the_folds_and_the_repeated_seeds_of_one_worker():
    from dask.distributed import Client

    def table(n_jobs):
        return bnlab.compare_classifiers(TITANIC, "survived", methods=["selective"], cv=2, n_jobs=n_jobs).table

    def seeds(n_jobs):
        model = bnlab.BNClassifier(n_networks=3, n_jobs=n_jobs).fit(TITANIC[["sex", "age"]], TITANIC["survived"])
        learn = joblib.delayed(bnlab.learn)
        results = joblib.Parallel(n_jobs, prefer="threads")(learn(TITANIC.dropna(), "matrix", seed=k) for k in (1, 2))
        return model.networks_, [(result.network, result.history["best"].tolist()) for result in results]

    alone, seeds_alone = table(1), seeds(1)
    assert table(2).equals(alone)
    assert seeds(2) == seeds_alone
    cluster = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(**cluster), joblib.parallel_config(backend="dask"):
        assert table(-1).equals(alone)
        assert seeds(-1) == seeds_alone


@pytest.mark.filterwarnings("error")
def test_on_fold_counts_the_fits_and_can_end_the_comparison():
    calls = []

    def on_fold(done, total):
        calls.append((done, total))
        if done == 2:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        bnlab.compare_classifiers(TITANIC, "survived", methods=["naive"], n_jobs=2, on_fold=on_fold)
    assert calls == [(1, 21), (2, 21)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "survive"}, "Did you mean 'survived'"),
        ({"target": "age", "table": TITANIC.dropna()}, "continuous"),
        ({"table": TITANIC.assign(survived="yes")}, "fewer than two classes"),
        ({"table": TITANIC[:6]}, "too few for cv=10"),
        ({"methods": ["tann"]}, "Did you mean 'tan'"),
        ({"methods": []}, "at least one"),
        ({"seed": None}, "seed must be"),
        ({"cv": 1}, "cv must be"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"populaton": 5}, "Did you mean 'population'"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(bnlab.InputError, match=message):
        bnlab.compare_classifiers(**{"table": TITANIC, "target": "survived", **options})


def test_the_brier_score_and_the_calibration_slope_are_scikit_learns():
    rng = np.random.default_rng(0)
    log_odds, weights = rng.normal(size=3000), rng.uniform(1, 2, 3000)
    labels = (rng.random(3000) < expit(log_odds)).astype(int)
    too_sure = Predictions.of_rows(expit(np.outer(log_odds, [-2, 2])), labels)._replace(weights=weights)
    slope, error = too_sure.calibration_slope()
    assert slope == pytest.approx(
        LogisticRegression(C=1e9).fit(2 * log_odds[:, None], labels, weights).coef_[0, 0], abs=1e-3
    )
    assert abs(slope - 0.5) < 3 * error < 0.1
    of_three = too_sure._replace(probabilities=rng.dirichlet(np.ones(3), 3000), labels=rng.integers(3, size=3000))
    for found in (too_sure, of_three):
        brier = metrics.brier_score_loss(found.labels, found.probabilities, sample_weight=weights)
        assert found.measures()["brier"] == pytest.approx(brier)


def test_with_three_classes_true_probabilities_have_a_slope_of_one_and_lie_in_their_intervals():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([6, 2, 1], 4000)
    found = Predictions.of_rows(truth, rng.multinomial(1, truth).argmax(axis=1))
    curve = found.calibration()
    assert found.calibration_slope()[0] == pytest.approx(1, abs=0.1)
    assert curve["predicted"].between(curve["low"], curve["high"]).sum() >= 8
    assert (curve["high"] - curve["low"]).max() < 0.07


def test_the_logistic_baseline_is_near_the_true_model_and_takes_any_column():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(50, 10, 1500), "kind": rng.choice(list("abc"), 1500)})
    truth = expit((table["x"] - 50) / 8 + (table["kind"] == "b"))
    table = table.assign(
        y=rng.random(1500) < truth, day=pd.date_range("2020", periods=1500), rare=truth.where(truth > 0.97)
    )
    result = bnlab.compare_classifiers(table, "y", methods=["naive"], cv=3)
    assert result.table.loc["logistic", "log_loss"] == pytest.approx(metrics.log_loss(table["y"], truth), rel=0.015)
    assert list(result.classifiers) == ["naive"]
    titles = [result.plot_calibration().layout[axis].title.text for axis in ("xaxis", "xaxis2")]
    assert titles == [f"{name} (slope {slope:.2f})" for name, slope in result.table["calibration_slope"][:2].items()]


def test_the_logistic_baseline_follows_a_skewed_number_and_a_bend():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"marker": rng.lognormal(0, 1.5, 1500), "age": rng.normal(50, 10, 1500)})
    truth = expit(np.log(table["marker"]) + ((table["age"] - 50) / 12) ** 2 - 1)
    table["y"] = rng.random(1500) < truth
    found = bnlab.compare_classifiers(table, "y", methods=["naive"], cv=3).table.loc["logistic", "log_loss"]
    straight = LogisticRegression().fit(table[["marker", "age"]], table["y"]).predict_proba(table[["marker", "age"]])
    assert found < 1.03 * metrics.log_loss(table["y"], truth) < 0.95 * metrics.log_loss(table["y"], straight)


def survival_noise(seed, n=150):
    """Survival times that depend on nothing, most of them censored before the horizon."""
    rng = np.random.default_rng(seed)
    death, loss = rng.exponential(10, n), rng.exponential(6, n)
    patients = pd.DataFrame(rng.normal(size=(n, 8))).assign(years=np.minimum(death, loss), died=death < loss)
    return bnlab.survival_table(patients, "years", "died", 7)


def test_folds_keep_a_patient_whole_and_test_only_known_outcomes():
    table = survival_noise(0)
    X, labels = table.drop(columns="survived"), (table["survived"] == "yes").to_numpy(int)
    folds = list(stratified_folds(X, labels, "survived", 4, 0))
    for fold in folds:
        assert not set(table.index[fold.train]) & set(table.index[fold.test])
        assert fold.training.weights.sum() == pytest.approx(table.index[fold.train].nunique())
    tested = np.sort(np.concatenate([fold.test for fold in folds]))
    assert tested.tolist() == np.flatnonzero(~table.index.duplicated(keep=False)).tolist()


def test_a_fit_on_some_patients_knows_nothing_of_the_others_outcomes():
    table = survival_noise(0)
    patients = table[~table.index.duplicated()]
    patients = patients[list(range(8))].assign(
        years=patients["follow_up_time"], died=patients["follow_up_status"] == "died"
    )
    alone, part = bnlab.survival_table(patients[:100], "years", "died", 7), table[table.index < 100]
    first, second = (
        bnlab.BNClassifier("naive").fit(one.drop(columns="survived"), one["survived"]) for one in (alone, part)
    )
    assert not np.allclose(alone["sample_weight"], part["sample_weight"], atol=0.01)
    assert first.predict_proba(table) == pytest.approx(second.predict_proba(table))
    assert first.n_features_in_ == 8


def test_a_split_that_parts_a_patients_rows_gets_a_warning():
    table = survival_noise(0)[::2]
    with pytest.warns(InputWarning, match="split by patient"):
        bnlab.BNClassifier("naive").fit(table.drop(columns="survived"), table["survived"])


def test_on_survival_times_of_noise_the_methods_stay_at_chance():
    found = [
        bnlab.compare_classifiers(
            survival_noise(seed, 400), "survived", methods=["selective", "naive"], cv=2, n_jobs=1
        ).table["auc"]
        for seed in range(8)
    ]
    assert np.mean(found, axis=0) == pytest.approx([0.5] * 4, abs=0.05)


@pytest.fixture
def ctrl_c():
    """Ctrl+C as at a terminal. A shell has its background jobs ignore it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.siginterrupt(signal.SIGINT, False)  # as importing polars leaves it
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c")
@pytest.mark.parametrize("job", ["folds", "networks"])
def test_an_interrupt_ends_every_thread(job):
    threads, calls = set(), itertools.count()

    def mutate(genome, rng):
        """The searches would run for hours. Ctrl+C comes once two of them are at work."""
        threads.add(threading.current_thread())
        if len(threads) == 2 and next(calls) == 500:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return genome

    options = {"mutate": mutate, "generations": 10**6, "n_jobs": 2, "time_limit": 30}
    compare = partial(bnlab.compare_classifiers, TITANIC, "survived", methods=["mb-ga"], **options)
    fit = partial(bnlab.BNClassifier("mb-ga", n_networks=4, **options).fit, TITANIC[["sex"]], TITANIC["survived"])
    with pytest.raises(KeyboardInterrupt):
        {"folds": compare, "networks": fit}[job]()
    assert [thread.is_alive() for thread in threads] == [False, False]
    assert next(calls) < 5_000
