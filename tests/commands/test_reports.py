import json
import shutil
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import imread

import latentome as lt
from latentome.report.cell_figures import cell_map
from latentome.report.style import rendered


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking", "--disable-component-update"]
        )


@pytest.fixture
def page(browser):
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request.url))
    yield page
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert not trouble


def test_the_map_follows_its_selector(page, cells_out):
    page.goto((cells_out / "report.html").as_uri())
    assert "<script>alert(1)</script>" in page.inner_text("#findings")
    pictures = set()
    for index, name in enumerate(options := page.locator("#colouring option").all_inner_texts()):
        page.select_option("#colouring", index=index)
        assert page.locator("canvas").count() == (2 if "held-out r" in name else 1)
        pictures.add(
            page.evaluate("document.querySelector('canvas').toDataURL() + document.querySelector('.key').innerText")
        )
    assert {"predicted label", "depth", "novelty"} < set(options)
    assert len(pictures) >= len(options) - 1


def test_the_tumour_report_opens(page, tumors_out):
    page.goto((tumors_out / "report.html").as_uri())
    assert page.inner_text("#findings li").startswith("3 subtypes were found")
    assert page.locator("img").count() == len(list((tumors_out / "figures").iterdir()))
    targets = [link.get_attribute("href") for link in page.locator("nav a").all()]
    assert len(targets) == page.locator("h2").count()
    assert all(page.locator(target).count() == 1 for target in targets)


def test_any_patient_is_found_by_name(page, tumors_out):
    page.goto((tumors_out / "report.html").as_uri())
    rows = page.locator("figure:has(#search) tbody tr:visible")
    assert rows.count() == 150
    page.fill("#search input", " PATIENT150")
    label = pd.read_csv(tumors_out / "subtypes.csv", index_col=0).label["patient150"]
    assert [row.split()[:2] for row in rows.all_inner_texts()] == [["patient150", label]]


def test_pointing_at_a_dot_names_it_and_its_class(page, tumors_out):
    page.goto((tumors_out / "report.html").as_uri())
    x, y = (axis[9] for axis in json.loads(page.text_content("#map-data"))["planes"][0])
    canvas = page.locator("canvas").first
    side = canvas.bounding_box()["width"]
    canvas.hover(position={"x": side * (30 + 1040 * x) / 1100, "y": side * (1070 - 1040 * y) / 1100})
    call = pd.read_csv(tumors_out / "subtypes.csv").iloc[9]
    assert page.inner_text("#pointed").splitlines()[:2] == [call["sample"], f"subtypes found: {call.label}"]


@pytest.mark.parametrize("name", ["kaplan_meier", "patient_map"])
def test_a_figure_is_saved_from_the_page_alone(page, tumors_out, tmp_path, name):
    page.goto(Path(shutil.copy(tumors_out / "report.html", tmp_path)).as_uri())
    saved = {}
    for kind in ("PDF", "PNG"):
        with page.expect_download() as download:
            page.locator(f"[data-name={name}] .save").get_by_text(kind).click()
        saved[kind] = download.value.path()
    assert saved["PDF"].read_bytes() == (tumors_out / f"figures/{name}.pdf").read_bytes()
    assert imread(saved["PNG"], "png")[..., :3].std() > 0.05


def test_a_phone_gets_legible_figures_and_a_cue_wherever_it_must_scroll(page, cells_out, tumors_out):
    page.set_viewport_size({"width": 390, "height": 800})
    for folder in (cells_out, tumors_out):
        page.goto((folder / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.evaluate(
            "[...document.images].every(own => !own.offsetWidth || own.width > 0.8 * own.naturalWidth)"
        )
        page.wait_for_function("[...document.querySelectorAll('.cue')].some(cue => cue.style.display)")
        boxes = page.evaluate(
            "[...document.querySelectorAll('.scroll')].map(box => [box.scrollWidth > box.clientWidth + 1, "
            "box.nextElementSibling.offsetHeight > 0 && box.nextElementSibling.textContent.includes('sideways')])"
        )
        assert any(is_cut for is_cut, _ in boxes)
        assert all(is_cut == has_cue for is_cut, has_cue in boxes)


def test_the_menu_and_the_map_agree_after_back(page, cells_out, tumors_out):
    page.goto((cells_out / "report.html").as_uri())
    page.select_option("#colouring", label="novelty")
    page.goto((tumors_out / "report.html").as_uri())
    page.go_back()
    assert page.inner_text("#maps strong").startswith(page.input_value("#colouring"))


def test_the_map_shows_with_scripts_off(browser, cells_out):
    page = browser.new_context(java_script_enabled=False).new_page()
    page.goto((cells_out / "report.html").as_uri())
    assert page.locator("[data-name=cell_map] img").is_visible()
    assert not page.locator("#colouring").is_visible()


def test_no_two_tags_of_a_map_collide():
    rng = np.random.default_rng(0)
    labels = pd.Series(rng.integers(30, size=3000)).map("a long name {}".format).astype("category")
    places = rng.normal(0, 1, (30, 2))[labels.cat.codes] + rng.normal(0, 0.3, (3000, 2))
    figure = cell_map(places, labels, "")
    figure.draw_without_rendering()
    boxes = [text.get_window_extent(FigureCanvasAgg(figure).get_renderer()) for text in figure.axes[0].texts]
    assert len(boxes) > 25
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_figures_have_editable_text(tumors_out):
    content = (tumors_out / "figures/kaplan_meier.pdf").read_bytes()
    assert b"/FontFile2" in content
    assert b"/Type3" not in content


def test_figures_hold_thirty_classes(cohort):
    names = [f"a rather long name for class {number}" for number in range(30)]
    groups = pd.Series(np.resize(names, cohort.n_obs), cohort.obs_names)
    with pytest.warns(lt.DataWarning, match="unreliable"):
        analysis = lt.analyse_survival(cohort.obs, groups, n_permutations=9)
    for figure in (lt.pl.kaplan_meier(analysis), lt.pl.hazard_ratios(analysis), lt.pl.flow(groups, cohort.obs.subtype)):
        assert isinstance(figure, Figure)
        assert b"ass 29" in rendered(figure, "svg")
