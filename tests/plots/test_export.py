"""A notebook with graphs, exported to HTML as JupyterLab does it, in Chromium."""

import nbformat
import pytest
from nbconvert import HTMLExporter

import bnlab


@pytest.fixture
def notebook(monkeypatch):
    """A cell for a network, and one for chains, each with the outputs that a kernel would send."""
    asia, cells = bnlab.datasets.network("asia"), []

    def display(bundle, raw):
        cells[-1].outputs.append(nbformat.v4.new_output("display_data", bundle))

    monkeypatch.setattr("IPython.display.display", display)
    for shown in (asia, bnlab.extract_rules(asia, "dysp").chains()):
        cells.append(nbformat.v4.new_code_cell("shown"))
        shown._ipython_display_()
    return nbformat.v4.new_notebook(cells=cells)


def export(notebook, page, folder, is_sanitised):
    text, _ = HTMLExporter(sanitize_html=is_sanitised).from_notebook_node(notebook)
    (folder / "export.html").write_text(text, "utf-8")
    page.route("http*://**", lambda route: route.abort())  # nbconvert's own page links to scripts
    page.goto((folder / "export.html").as_uri())


def test_the_default_sanitised_export_shows_each_graph_as_a_picture_and_none_of_its_source(notebook, page, tmp_path):
    export(notebook, page, tmp_path, is_sanitised=True)
    heights = page.locator("img:visible").evaluate_all("images => images.map((image) => image.naturalHeight)")
    assert len(heights) == 2
    assert min(heights) > 200
    assert len(page.locator("body").inner_text()) < 100


def test_an_export_that_is_not_sanitised_shows_each_graph_once_and_alive(notebook, page, tmp_path):
    export(notebook, page, tmp_path, is_sanitised=False)
    assert page.locator("iframe:visible").count() == 2
    assert page.locator(".jp-RenderedSVG img:visible").count() == 0
    page.frame_locator("iframe").first.locator("canvas").wait_for()


def test_the_table_of_rules_shows_no_tags_in_a_sanitised_export(page, tmp_path):
    rules = bnlab.extract_rules(bnlab.datasets.network("asia"), "dysp")
    output = nbformat.v4.new_output("display_data", {"text/html": rules._repr_html_()})
    export(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=[output])]), page, tmp_path, True)
    assert page.locator("tr").count() == 1 + len(rules)
    assert "<" not in page.locator("body").inner_text()
