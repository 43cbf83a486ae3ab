"""The tutorials' own code, on small simulated files in place of their downloads."""

import re
import shlex
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import latentome as lt

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def follow(latentome, tmp_path, monkeypatch, quiet):
    monkeypatch.chdir(tmp_path)

    def run(page):
        names = {}
        for language, code in re.findall(r"```(sh|python|csv)\n(.*?)```", (DOCS / page).read_text(), re.DOTALL):
            if language == "python":
                exec(code, names)
            if language == "csv":
                Path("sheet.csv").write_text(code)
            for line in code.splitlines():
                assert not line.startswith("latentome") or latentome(*shlex.split(line)[1:]) == 0
        return names

    return run


def write_cell_ranger(path, cells):
    antibodies = cells.obsm.get("protein_counts", pd.DataFrame(index=cells.obs_names))
    names = ["CD4", "CD8A", *cells.var_names[2:], *antibodies.rename(columns={"P1": "CD3_TotalSeqB"})]
    counts, kinds = (
        sparse.csr_matrix(np.hstack([cells.X.toarray(), antibodies]), dtype=np.int32),
        ["Gene Expression"] * cells.n_vars,
    )
    features = {
        "id": names,
        "name": names,
        "feature_type": kinds + ["Antibody Capture"] * antibodies.shape[1],
        "genome": ["g"] * len(names),
    }
    with h5py.File(path, "w") as file:
        file.create_group("matrix").update(
            data=counts.data,
            indices=counts.indices,
            indptr=counts.indptr,
            shape=counts.shape[::-1],
            barcodes=np.array(cells.obs_names, "S"),
        )
        file.create_group("matrix/features").update({name: np.array(values, "S") for name, values in features.items()})


def test_cells(follow):
    query = lt.simulate_cells(n_cells=100, n_genes=100, n_proteins=0, shares=(0.6, 0.4), seed=1)
    write_cell_ranger("cite.h5", lt.simulate_cells(n_cells=300, n_genes=100, n_proteins=3, shares=(0.6, 0.4)))
    write_cell_ranger("rna.h5", query)
    for number in range(1, 7):
        shares = (0.8, 0.2) if number <= 3 else (0.3, 0.7)
        sample = lt.simulate_cells(n_cells=100, n_genes=100, n_proteins=0, shares=shares, seed=number + 1)
        write_cell_ranger(f"run{number}.h5", sample)
    names = follow("cells.md")
    assert (pd.read_csv("out/study/proportions.csv").fdr < 0.05).all()
    assert (names["shares"].fdr < 0.05).all()
    assert (
        (names["labelled"].predict_labels(names["query"]).label == "T") == (query.obs.cell_type == "type 1")
    ).mean() > 0.95


def test_tumors(follow):
    cohort = lt.simulate_cohort(n_patients=100, n_genes=400, shares=(0.6, 0.4))
    cohort.to_df().T.rename_axis("sample").to_csv("mrna.tsv.gz", sep="\t")
    clinical = cohort.obs.rename(columns={"age": "age_at_initial_pathologic_diagnosis", "subtype": "PAM50Call_RNAseq"})
    clinical.replace({"planted 1": "LumA", "planted 2": "Basal"}).to_csv("clinical.tsv", sep="\t")
    cohort.obs[["os_event", "os_days"]].set_axis(["PFI", "PFI.time"], axis=1).to_csv("survival.tsv", sep="\t")
    rng = np.random.default_rng(0)
    is_basal = (cohort.obs.subtype == "planted 2").to_numpy()
    gains = pd.DataFrame(rng.choice([-1, 0, 1], (40, 100), p=[0.1, 0.8, 0.1]), cohort.var_names[:40], cohort.obs_names)
    gains.iloc[:5, is_basal] = 1
    gains.rename_axis("Gene Symbol").to_csv("cnv.tsv.gz", sep="\t")
    probes = pd.Index([f"cg9{number:07d}" for number in range(100)], name="sample")
    betas = rng.uniform(0.1, 0.5, (100, 100)) + 0.4 * np.outer(np.arange(100) < 30, is_basal)
    pd.DataFrame(betas, probes, cohort.obs_names).to_csv("methylation.tsv.gz", sep="\t")

    names = follow("tumors.md")
    assert names["anchored"].subtypes.patients.to_dict() == {"Basal": 40, "A": 60}
    assert set(names["validated"].replication.verdict) == {"replicates"}
    assert list(pd.read_csv("out/all/omics.csv").omic) == ["mrna", "methylation", "cnv"]
    assert pd.read_csv("out/described/alterations.csv").fdr.min() < 1e-6
    assert "progression free interval" in Path("out/pfi/report.html").read_text(encoding="utf-8")
    assert set(pd.read_csv("out/again/subtypes.csv").best_label) == {"luminal", "B"}
