import numpy as np
import pytest

import latentome as lt

AWKWARD = ["<script>alert(1)</script>", "=1+1 $x^$", "_T 細胞 with a name that goes on and on and on"]


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """A study of six samples with awkward names for its classes, and a cohort in which a subtype follows the site."""
    folder = tmp_path_factory.mktemp("files")
    for number in range(6):
        shares = (0.6, 0.3, 0.1) if number < 3 else (0.3, 0.3, 0.4)
        cells = lt.simulate_cells(n_cells=120, n_genes=150, n_proteins=4, shares=shares, seed=number)
        cells.obs["cell_type"] = cells.obs.cell_type.cat.rename_categories(AWKWARD)
        cells.var_names = ["CD3E", *cells.var_names[1:]]
        cells.obsm["protein_expression"] = cells.obsm.pop("protein_counts").to_numpy()
        cells.uns["protein_names"] = ["CD3", "TCR a/b", "</script>", "IgG_control"]
        cells.write_h5ad(folder / f"run{number}.h5ad")
    rows = (f"run{number},d{number},{'well' if number < 3 else 'ill'}\n" for number in range(6))
    (folder / "samples.csv").write_text("sample,donor,condition\n" + "".join(rows))

    cohort = lt.simulate_cohort(n_patients=150, n_genes=400, shares=(0.5, 0.3, 0.2))
    cohort.obs_names = ["=cmd()", *cohort.obs_names[1:]]
    cohort.obs["site"] = np.where(cohort.obs.subtype == "planted 3", "07", "12")
    cohort.obs["subtype"] = cohort.obs.subtype.map(dict(zip(sorted(set(cohort.obs.subtype)), AWKWARD, strict=True)))
    cohort.obs["trusted"] = cohort.obs.subtype.where((cohort.obs.subtype == AWKWARD[0]) & (np.arange(150) % 2 == 0))
    cohort.to_df().T.rename_axis("gene").to_csv(folder / "mrna.tsv", sep="\t")
    cohort.obs.to_csv(folder / "clinical.csv")
    raised = cohort[cohort.obs.subtype == AWKWARD[1]].to_df().mean() - cohort.to_df().mean()
    sets = {"raised in B": raised.nlargest(8).index, "other": raised.abs().nsmallest(20).index}
    (folder / "sets.gmt").write_text("".join(f"{name}\tna\t" + "\t".join(genes) + "\n" for name, genes in sets.items()))
    return folder


@pytest.fixture(scope="session")
def cells_out(latentome, files):
    options = "--samples", files / "samples.csv", "--labels-key", "cell_type", "--denoised", "--threads", 1
    assert latentome("cells", "fit", *sorted(files.glob("run*.h5ad")), "-o", files / "cells", *options) == 0
    return files / "cells"


@pytest.fixture(scope="session")
def tumors_out(latentome, files):
    options = "--clinical", files / "clinical.csv", "--covariates", "age", "--gene-sets", files / "sets.gmt"
    assert latentome("tumors", "fit", files / "mrna.tsv", "-o", files / "tumors", *options) == 0
    return files / "tumors"
