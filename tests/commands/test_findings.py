"""What a report says must follow the data: spoil one part of it, and the words on that part must change."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import latentome as lt


def page_of(folder):
    return BeautifulSoup((folder / "report.html").read_text(encoding="utf-8"), "html.parser")


def findings(folder):
    return "\n".join(item.get_text() for item in page_of(folder).select("#findings li"))


def methods(folder):
    return page_of(folder).select_one("#methods-text").get_text()


@pytest.fixture(scope="module")
def run(latentome, tmp_path_factory):
    """Writes the data to files, runs a command on them, and returns its output folder."""

    def on(data, *command):
        folder = tmp_path_factory.mktemp("run")
        inputs = [folder / "query.h5ad"]
        if "os_days" in data.obs:
            data.to_df().T.rename_axis("gene").to_csv(folder / "mrna.csv")
            data.obs.to_csv(folder / "clinical.csv")
            inputs = [folder / "mrna.csv", "--clinical", folder / "clinical.csv"]
        else:
            data.write_h5ad(inputs[0])
        assert latentome(*command, *inputs, "-o", folder / "out") == 0
        return folder / "out"

    return on


@pytest.fixture(scope="module")
def planted():
    """Subtype 3 alone has gene1 high and gene2 low, and its patients die sooner. Nobody is censored."""
    cohort = lt.simulate_cohort(n_patients=300, n_genes=300, shares=(0.5, 0.3, 0.2))
    is_third = (cohort.obs.subtype == "planted 3").to_numpy()
    cohort.X[:, :2] += 3 * cohort.X[:, :2].std(axis=0) * np.outer(is_third, [3, -3])
    years = cohort.obs.subtype.map({"planted 1": 20, "planted 2": 8, "planted 3": 3}).astype(float)
    days = np.random.default_rng(0).exponential(365.25 * years).round() + 1
    cohort.obs = cohort.obs[["subtype"]].assign(os_days=days, os_event=1)
    return cohort


@pytest.fixture(scope="module")
def fit(run, planted):
    return run(planted[:200].copy(), "tumors", "fit")


def third_in_training(planted):
    obs = planted.obs[:200].query("subtype == 'planted 3'")
    return len(obs), f"{(obs.os_days > 5 * 365.25).mean():.0%} alive at 5 years"


def shuffled(data, columns):
    data = data.copy()
    data.obs[columns] = data.obs[columns].sample(frac=1, random_state=0).set_axis(data.obs_names)
    return data


def test_a_subtype_is_told_by_what_was_planted(fit, planted):
    size, alive = third_in_training(planted)
    first, second = planted.var_names[:2]
    said = findings(fit)
    assert re.search(rf"C, {size} patients: 100% planted 3; high in {first} .*; low in {second} .*; {alive}\.", said)
    assert re.search(r"survival differs .* At 5 years, A does best .* and C worst", said)
    assert "Divided by a gap in the data" in said


def test_shuffled_labels_and_survival_change_their_findings(run, planted):
    said = findings(run(shuffled(planted[:200], ["subtype", "os_days"]), "tumors", "fit"))
    assert not re.search(r"(8\d|9\d|100)% planted", said)
    assert "does not clearly differ" in said
    assert "does best" not in said


def test_shuffled_genes_do_not_replicate(run, fit, planted):
    new = planted[200:].copy()
    said = findings(run(new, "predict", fit / "model"))
    assert said.startswith("All 3 subtypes replicate")
    assert "Survival ranks the subtypes as in training" in said
    new.X = np.random.default_rng(0).permuted(new.X, axis=0)
    out = run(new, "predict", fit / "model")
    assert findings(out).startswith("No subtype replicates")
    assert "Left unassigned, because" in findings(out)
    rows = [[cell.get_text() for cell in row.select("td")] for row in page_of(out).select("tbody")[-1].select("tr")]
    assert all("%" not in "".join(row) for row in rows if row[1] == "unassigned")
    assert sum(row[1] == "unassigned" for row in rows) > 50


def test_shuffled_genes_have_no_subtypes(run):
    """Not on `planted`, two of whose genes have a gap of their own, which no shuffling closes."""
    cohort = lt.simulate_cohort(n_patients=200, n_genes=300, shares=(0.5, 0.3, 0.2))
    assert findings(run(cohort, "tumors", "fit")).startswith("3 subtypes were found")
    cohort.X = np.random.default_rng(0).permuted(cohort.X, axis=0)
    assert findings(run(cohort, "tumors", "fit")).startswith("No subtypes were found")


def test_one_patients_report_tells_the_subtype_and_how_it_fared(run, fit, planted):
    patient = planted[200:][planted.obs.subtype[200:] == "planted 3"][:1, 30:].copy()
    out = run(patient, "predict", fit / "model")
    size, alive = third_in_training(planted)
    assert findings(out).startswith(f"{patient.obs_names[0]} is of subtype C")
    assert re.search(
        rf"Among {size} in training: 100% planted 3; high in {planted.var_names[0]} .*{alive}", findings(out)
    )
    text = methods(out)
    assert text.startswith("A saved model was applied to 1 patient")
    assert "had been trained on a cohort of 200 patients" in text
    assert "30 were missing" in text
    identity = re.compile(r"id \w{8}")
    assert identity.findall(page_of(out).header.get_text()) == identity.findall(page_of(fit).header.get_text()) != []


def test_what_a_model_remembers_follows_a_new_cut(fit, planted):
    model = lt.load(fit / "model")
    sides = model.tree.query("level == 2").called.dropna()
    merged = model.merge(list(sides), name="both")
    found = lt.analyse_cohort(merged, planted[200:201].copy(), is_training_data=False, endpoint="none")
    inside = planted.obs[:200][merged.predict_labels(planted[:200].copy()).label == "both"]
    assert found.training_outlook.rates.survival["both"] == pytest.approx((inside.os_days > 1826.25).mean(), abs=0.02)
    shares = inside.subtype.value_counts(normalize=True)
    assert found.portraits["both"].labels == pytest.approx(shares[shares > 0].to_dict(), abs=0.02)


def test_methods_give_the_epochs_and_permutations_that_were_used(run, fit, planted):
    assert "9,999 permutations (1,599 for each pair" in methods(fit)
    text = methods(run(planted[:60].copy(), "tumors", "fit", "--preset", "paper", "--epochs", 2, "--alpha", 2))
    assert "for 2 epochs in each stage (the paper has 200)" in text
    assert "alpha of 2" in text
    assert all(re.search(r"\(20\d\d\).*doi:10\.", item.get_text()) for item in page_of(fit).select(".references li"))


def test_no_names_leaves_no_name_in_the_page_or_its_figures(run, planted):
    cohort = planted[:200].copy()
    cohort.obs_names = [f"Secret{number}x" for number in range(200)]
    # Each of these makes a remark that names its patient.
    cohort.obs.loc["Secret3x", "os_days"] = -5
    cohort.X[7] += np.random.default_rng(0).normal(0, 6, cohort.n_vars)

    def all_text(out):
        images = [image["src"].partition(",")[2] for image in page_of(out).select("img")]
        return [(out / "report.html").read_text(), *(base64.b64decode(image).decode() for image in images)]

    assert sum("Secret" in text for text in all_text(run(cohort, "tumors", "fit"))) == 2
    out = run(cohort, "tumors", "fit", "--no-names")
    assert not any("Secret" in text for text in [*all_text(out), (out / "model/model.json").read_text()])
    assert "Secret" not in "".join(all_text(run(cohort[:1].copy(), "predict", out / "model", "--no-names")))


def test_the_heat_map_the_flow_and_the_tables_agree(fit, planted):
    cohort = planted[:200].copy()
    cohort.obs["stage"] = np.resize(["I", "II", "III", "IV"], 200)
    heatmap = lt.pl.marker_heatmap(lt.load(fit / "model"), cohort, ["stage"])
    table = next(table for table in page_of(fit).select("table") if "high" in table.thead.get_text())
    assert {label.get_text() for label in heatmap.axes[1].get_yticklabels()} == set(
        re.findall(r"(gene\d+) \(", str(table))
    )
    subtypes, stages = ({tuple(colour) for colour in strip} for strip in heatmap.axes[0].images[0].get_array().data)
    assert subtypes.isdisjoint(stages)

    calls = pd.Series(["A"] * 5 + ["B"] * 3 + ["unassigned"] * 2)
    flow = lt.pl.flow(calls, pd.Series(["x"] * 4 + [None] + ["y"] * 5))
    sizes = {"A (5)", "B (3)", "unassigned (2)", "x (4)", "y (5)", "no label (1)"}
    assert {text.get_text() for text in flow.axes[0].texts} == sizes


def test_no_median_is_quoted_from_the_last_few_patients():
    # In "long", all but two are censored within five years, and then one of those two dies.
    days = [*np.linspace(100, 1800, 58), 6000, 7000, *np.linspace(100, 3000, 40)]
    clinical = pd.DataFrame({"os_days": days, "os_event": [0] * 58 + [1, 0] + [1] * 40})
    analysis = lt.analyse_survival(clinical, pd.Series(["long"] * 60 + ["short"] * 40), n_permutations=99)
    assert analysis.groups.median_is_followed.to_dict() == {"long": False, "short": True}
    assert analysis.outlook.rates.survival.idxmax() == "long"
    axes = lt.pl.kaplan_meier(analysis).axes[0]
    assert axes.get_xlabel() == "years"
    assert axes.get_xlim()[1] < 9


def test_whether_a_model_of_cells_holds_follows_proteins_labels_and_genes(run, sisua, new_cells, tmp_path):
    sisua.save(tmp_path / "model")
    query = new_cells[:300].copy()
    command = "predict", tmp_path / "model", "--labels-key", "cell_type"
    out = run(query, *command)
    assert findings(out).startswith("The model holds for these cells")
    assert methods(out).startswith("A saved model was applied to 300 cells")
    assert "had been trained on 1,200 cells" in methods(out)

    assert findings(run(shuffled(query, ["cell_type"]), *command)).startswith("The model does not hold for these")
    other = query.copy()
    other.obsm["protein_counts"] = query.obsm["protein_counts"][::-1].set_axis(query.obs_names)
    assert findings(run(other, *command)).startswith("The model does not hold for these")
    query.var_names = query.var_names[::-1]
    assert findings(run(query, *command)).startswith("The model does not hold for many")


def test_a_protein_that_was_not_measured_is_not_drawn_at_zero(cells):
    data = cells[:300].copy()
    model = lt.SISUA(max_epochs=2).fit(data, markers={"P1": "gene1", "P2": "gene2"})
    del data.obsm["protein_counts"]["P2"]
    assert [label.get_text() for label in lt.pl.marker_agreement(model, data).axes[-1].get_yticklabels()] == [
        "P1 / gene1"
    ]
