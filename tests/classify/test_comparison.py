import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import load_iris
from sklearn.model_selection import StratifiedKFold

import bnlab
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
    assert np.mean(found, axis=0) == pytest.approx([0.5] * 7, abs=0.05)


def test_the_result_holds_the_baseline_the_networks_and_their_distances():
    result = bnlab.compare_classifiers(TITANIC, "survived", methods=["naive", "tan", "rmb-ga"], cv=2, generations=1)
    share = 809 / 1309
    entropy = -share * np.log(share) - (1 - share) * np.log(1 - share)
    assert result.table.loc["majority", ["accuracy", "log_loss", "auc"]].tolist() == pytest.approx(
        [share, entropy, 0.5], abs=1e-4
    )
    assert result.table["evaluations"].tolist() == [0, 0, 60, 0]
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


def test_a_class_of_one_row_and_rows_without_a_class_do_no_harm():
    table = TITANIC.assign(survived=["rescued", None, " ", *TITANIC["survived"][3:]], name=TITANIC.index.astype(str))
    with pytest.warns(InputWarning) as caught:
        result = bnlab.compare_classifiers(table, "survived", methods=["naive"], cv=3)
    assert [str(warning.message)[:26] for warning in caught] == [
        "Rows in which 'survived' i",
        "Column 'name' is left out:",
    ]
    assert result.table["log_loss"].between(0.4, 0.7).all()
    assert result.table.notna().all(axis=None)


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
    assert calls == [(1, 11), (2, 11)]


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
