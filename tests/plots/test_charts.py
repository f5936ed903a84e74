import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from bnlab import InputError, InputWarning, plots


def history(best, diversity=0.5):
    return pd.DataFrame(
        {"generation": range(len(best)), "best": best, "mean": np.subtract(best, 1), "diversity": diversity}
    )


def comparison():
    methods = ["<i>tan", "majority"]
    table = pd.DataFrame({"accuracy": [0.8, 0.6], "log_loss": [0.4, 0.7], "auc": [0.9, 0.5]}, methods)
    roc = pd.DataFrame({"method": np.repeat(methods, 2), "false_positive_rate": [0, 1] * 2, "true_positive_rate": 1.0})
    calibration = roc.set_axis(["method", "predicted", "observed"], axis=1)
    return plots.classifier_comparison(table.join((table / 10).add_suffix("_std")), roc, calibration)


def influence(n):
    table = pd.DataFrame({"variable": "<i>tan", "state": range(n), "seeing": np.arange(n) / 100, "setting": -0.001})
    return plots.influence(table.assign(uncertain=np.arange(n) == n - 1), "t", "yes")


def contributions():
    return plots.contributions(pd.DataFrame({"feature": ["<i>tan", "b"], "state": 1, "log_odds": [0.5, -2]}), "yes")


def svg_texts(figure):
    image = figure._repr_mimebundle_()["image/svg+xml"]
    assert "nan" not in image
    return [text.text or "" for text in ElementTree.fromstring(image).findall(".//{*}text")]


def test_convergence_shows_best_mean_diversity_and_references():
    figure = plots.convergence(history([-3, -2]), reference={"truth": -1.5})
    lines = {trace.name: trace.y for trace in figure.data}
    assert lines == {"best": (-3, -2), "mean": (-4, -3), "diversity": (0.5, 0.5), "truth": (-1.5, -1.5)}


def test_a_greedy_search_has_one_line_and_one_generation_is_a_point():
    assert [trace.mode for trace in plots.convergence(history([-3], diversity=0)).data] == ["markers"]


def test_a_long_history_is_thinned_but_keeps_its_ends():
    line = plots.convergence(history(np.arange(100_000))).data[0]
    assert (len(line.x), line.y[0], line.y[-1]) == (400, 0, 99_999)


def test_the_last_bits_of_a_number_do_not_reach_the_notebook():
    first, second = (plots.convergence(history([0.1234565 + noise])) for noise in (-1e-15, 1e-15))
    assert first._repr_mimebundle_() == second._repr_mimebundle_()


@pytest.mark.parametrize("best", [[], [-5], [-5, -5, -5], [0, 0], [-np.inf, -1e7, -1e7 + 0.001]])
def test_any_history_has_a_static_image(best):
    figure = plots.convergence({"run": history(best)}, measure="BIC")
    assert any("BIC" in text for text in svg_texts(figure))


def test_influence_shows_the_strongest_and_sets_uncertain_effects_apart():
    figure = influence(30)
    seeing, sure, unsure = figure.data
    assert seeing.x[:2] == (0.29, 0.28)
    assert (sure.x[:2], unsure.x[:2]) == ((None, -0.001), (-0.001, None))
    assert "20 largest of 30" in figure.layout.xaxis.title.text


def test_a_variable_without_a_path_gets_words_and_no_bar_for_setting():
    table = pd.DataFrame({"variable": ["a", "b"], "state": 1, "seeing": [0.2, 0.1], "setting": [0.1, 0]})
    figure = plots.influence(table.assign(uncertain=[False, True], path=[True, False]), "t", 1, labels={"b": "Bee"})
    assert [trace.x for trace in figure.data if trace.type == "bar"] == [(0.2, 0.1), (0.1, None)]
    assert {"no path in this network", "Bee = 1"} <= set(svg_texts(figure))


def test_a_chart_saves_in_each_format_with_the_title_that_it_was_given(tmp_path):
    figure = contributions().update_layout(title="Why yes?")
    for suffix, sign in {"html": b"Why yes?", "svg": b">Why yes?<", "png": b"PNG", "pdf": b"%PDF"}.items():
        figure.save(path := tmp_path / f"chart.{suffix}")
        assert sign in path.read_bytes()


def test_what_a_user_adds_to_a_chart_is_never_left_out_of_its_image(tmp_path):
    for figure in (contributions().add_histogram(x=[1, 2]), contributions().add_vline(0.5)):
        assert "image/svg+xml" not in figure._repr_mimebundle_()
        with pytest.raises(InputError, match=r"Save it as \.html"):
            figure.save(tmp_path / "chart.png")


def test_the_image_writes_an_interval_as_a_comparison_and_hides_a_hidden_legend():
    figure = plots.contributions(pd.DataFrame([{"feature": "age", "state": "> 8", "log_odds": 1}]), "yes")
    assert {"age > 8", "for yes"} <= set(svg_texts(figure))
    assert "for yes" not in svg_texts(figure.update_layout(showlegend=False))


def test_contributions_are_sorted_by_size_and_split_by_sign():
    assert [trace.x for trace in contributions().data] == [(None, 0.5), (-2, None)]


def test_a_comparison_shows_each_measure_with_its_spread():
    points = [(trace.x[0], trace.error_x.array[0]) for trace in comparison().data[:6]]
    assert points == [(0.8, 0.08), (0.6, 0.06), (0.4, 0.04), (0.7, 0.07), (0.9, 0.09), (0.5, 0.05)]


@pytest.mark.parametrize("make", [comparison, contributions, lambda: influence(3)])
def test_a_figure_is_small_and_keeps_users_text_as_text(make):
    figure = make()
    saved = json.dumps(figure._repr_mimebundle_())
    assert "<i>" not in saved
    assert len(saved) < 20_000
    assert any(text.startswith("<i>tan") for text in svg_texts(figure))


def test_in_a_browser_a_label_shows_as_typed_and_no_button_shares_the_chart(page, tmp_path):
    label = "<b>$x$ &amp; %{y}</b>"
    plots.convergence({label: history([1, 2])}).write_html(tmp_path / "figure.html")
    page.goto((tmp_path / "figure.html").as_uri())
    assert page.locator(".legendtext").text_content() == label
    titles = page.locator(".modebar-btn").evaluate_all("all => all.map(button => button.dataset.title)")
    assert "Zoom" in titles
    assert not [title for title in titles if "share" in title.lower()]
    assert page.errors == page.outside == []


def test_a_bar_chart_of_no_rows_still_displays():
    empty = pd.DataFrame({"feature": [], "state": [], "log_odds": []})
    assert "log-odds of a" in plots.contributions(empty, "a")._repr_mimebundle_()["image/svg+xml"]


def test_a_colour_for_each_bar_shows_and_is_saved(tmp_path):
    figure = contributions().update_traces(marker_color=["#111111", "#222222"])
    figure.save(tmp_path / "chart.svg")
    for image in (figure._repr_mimebundle_()["image/svg+xml"], (tmp_path / "chart.svg").read_text("utf-8")):
        assert 'fill="#111111"' in image
        assert 'fill="#222222"' in image


def test_a_hidden_trace_is_not_saved():
    figure = contributions().update_traces(visible=False, selector={"name": "for yes"})
    assert "against yes" in svg_texts(figure)
    assert "for yes" not in svg_texts(figure)
    assert figure.data[0].marker.color not in figure._repr_mimebundle_()["image/svg+xml"]


@pytest.mark.parametrize(
    ("traces", "layout", "name"),
    [
        ({"error_y": {"array": [1, 1]}}, {}, "error_y.array"),
        ({"marker_color": [0.1, 0.9]}, {}, "marker.color"),
        ({"marker_color": np.array([0.1, 0.9])}, {}, "marker.color"),
        ({"text": ["a", "b"]}, {}, "text"),
        ({}, {"font_size": 30}, "font.size"),
        ({}, {"barmode": "stack"}, "barmode"),
        ({}, {"xaxis_range": [None, 3]}, "xaxis.range"),
        ({}, {"template": "plotly_dark"}, "template"),
    ],
)
def test_a_change_that_the_image_cannot_follow_still_displays_and_is_named_on_saving(tmp_path, traces, layout, name):
    figure = contributions().update_traces(**traces).update_layout(**layout)
    assert "for yes" in svg_texts(figure)
    with pytest.warns(InputWarning, match=f"changes to the chart: {name}"):
        figure.save(tmp_path / "chart.svg")


def many_classifiers(n):
    methods = [f"method {number}" for number in range(n)]
    table = pd.DataFrame({"accuracy": 0.8, "log_loss": 0.4, "auc": 0.9}, methods)
    roc = pd.DataFrame({"method": np.repeat(methods, 2), "false_positive_rate": [0, 1] * n, "true_positive_rate": 1.0})
    calibration = roc.set_axis(["method", "predicted", "observed"], axis=1)
    return plots.classifier_comparison(table.join((table / 10).add_suffix("_std")), roc, calibration)


def test_each_of_ten_classifiers_has_its_own_colour():
    assert len({trace.line.color for trace in many_classifiers(10).data if trace.showlegend}) == 10


def mean_effects(unit):
    table = pd.DataFrame({"state": ["> 3"], "difference": 25 * unit, "low": 12 * unit, "high": 41 * unit})
    return plots.effect_intervals(table, "rooms", "<= 3", "price")


def mean_of(values):
    return plots.mean_interval(pd.Series(values, ["mean", "low", "high"]), "price", level=0.818)


@pytest.mark.parametrize("unit", [1000, 1e-7])
def test_a_difference_of_means_keeps_its_unit_however_small(unit):
    [bar] = mean_effects(unit).data
    assert (bar.x[0], bar.error_x.arrayminus[0], bar.error_x.array[0]) == pytest.approx(np.array([25, 13, 16]) * unit)


def test_charts_of_means_have_no_per_cents_on_their_axes():
    assert {"mean of price, rooms set to > 3", "+20,000"} <= set(svg_texts(mean_effects(1000)))
    assert {"the mean of price, with its 81.8% interval", "70,000"} <= set(svg_texts(mean_of([70e3, 66e3, 75e3])))
    table = pd.DataFrame({"variable": ["rooms"], "state": "> 3", "seeing": 4e4, "setting": 3e4, "uncertain": False})
    assert {"change in the mean of price", "+20,000"} <= set(svg_texts(plots.influence(table, "price")))


def test_a_mean_date_is_shown_as_a_date():
    assert "2020-03-01" in svg_texts(mean_of(pd.to_datetime(["2020-03-01", "2020-02-01", "2020-04-01"])))


def test_an_interval_of_the_target_reads_as_a_comparison():
    row = {"state": "yes", "target_state": "<= 14", "difference": 0.3, "low": 0.2, "high": 0.5}
    assert "P(age <= 14), rain set to yes" in svg_texts(
        plots.effect_intervals(pd.DataFrame([row]), "rain", "no", "age")
    )


@pytest.mark.filterwarnings("error")
def test_no_chart_that_is_left_as_it_was_made_warns_when_it_is_saved(tmp_path):
    curves = pd.DataFrame({"method": "a", "predicted": [0.1, 0.9], "observed": 0.5, "low": 0.4, "high": 0.6})
    charts = [comparison(), contributions(), influence(3), mean_effects(1), mean_of([2, 1, 3]), many_classifiers(10)]
    charts += [plots.convergence(history([1, 2]), reference={"a": 1}), plots.calibration(curves, pd.Series({"a": 1}))]
    for chart in charts:
        chart.save(tmp_path / "chart.svg")
        assert (tmp_path / "chart.svg").read_text("utf-8") == chart._repr_mimebundle_()["image/svg+xml"]
