"""Small simulated inputs for the tests of the readers."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
from scipy import sparse

import latentome as lt

HGNC = pd.read_csv(Path(lt.__file__).parent / "data/hgnc.tsv.xz", sep="\t", dtype=object)
# Every 150th gene that has both kinds of id, off the sex chromosomes.
KNOWN = HGNC[HGNC.sex_chromosome.isna()].dropna(subset=["ensembl", "entrez"])[::150]


def expression(n_genes=200, n_samples=24, scale="log", seed=0):
    """Genes x patients P01, P02 and so on, as "counts", "log" values or "z" scores."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(8, 2.5, (n_genes, 1)) + rng.normal(0, 0.7, (n_genes, n_samples))
    values = {
        "log": logs.round(3),
        "counts": rng.poisson(2**logs * rng.uniform(0.5, 2, n_samples)),
        "z": ((logs - logs.mean(axis=1, keepdims=True)) / 0.7).round(3),
    }
    patients = [f"P{number + 1:02}" for number in range(n_samples)]
    return pd.DataFrame(values[scale], pd.Index(KNOWN.symbol[:n_genes].tolist(), name="gene"), patients)


def saved(folder, content, name="table.txt", encoding="utf-8"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else content.to_csv()).encode(encoding))
    return path


def clinical_table(folder, **columns):
    """The columns as they come out of a CSV file, beside a table of expression."""
    table = pd.DataFrame(columns)
    values = expression(n_genes=12, n_samples=len(table))
    clinical = saved(folder, table.set_axis(values.columns).rename_axis("sample"), "clinical.csv")
    return lt.read_cohort(saved(folder, values), clinical=clinical).obs


def barcodes(n_cells, seed=0):
    return ["".join(bases) + "-1" for bases in np.random.default_rng(seed).choice(list("ACGT"), (n_cells, 16))]


def cell_counts(n_cells=30, n_genes=20, seed=0):
    """Cells x genes."""
    counts = np.random.default_rng(seed).poisson(3, (n_cells, n_genes))
    return pd.DataFrame(counts, barcodes(n_cells, seed), KNOWN.symbol[:n_genes].tolist(), np.float32)


def write_mtx(path, counts):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        scipy.io.mmwrite(file, sparse.coo_matrix(np.asarray(counts, int)), symmetry="general")


def matrix_folder(folder, counts, features=None, *, packed=False):
    """As Cell Ranger writes it. `features` has the columns of features.tsv."""
    if features is None:
        ids = KNOWN.ensembl[: counts.shape[1]].tolist()
        features = pd.DataFrame({"id": ids, "name": counts.columns, "kind": "Gene Expression"})
    write_mtx(folder / "matrix.mtx", counts.T)
    features.to_csv(folder / "features.tsv", sep="\t", header=False, index=False)
    (folder / "barcodes.tsv").write_text("\n".join(counts.index))
    for path in list(folder.iterdir()) if packed else ():
        path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    return folder


def assert_counts(cells, expected):
    found = cells.X.to_memory() if hasattr(cells.X, "to_memory") else cells.X
    assert list(cells.var_names) == list(expected.columns)
    np.testing.assert_array_equal(found.toarray(), expected)


def several_omics(n_patients=240, seed=0):
    """Tables of features x patients, and the patients' subtypes.

    mRNA tells subtype 0 from the others. Only methylation and copy number tell 1 from 2. Subtype 0 is rich in
    mutations of the first gene, and 1 in gains of the first ten.
    """
    rng = np.random.default_rng(seed)
    subtypes = rng.permutation(n_patients) % 3
    genes = KNOWN.symbol.tolist()

    def signal(n_features, size, groups):
        return (
            size
            * (rng.random((n_features, 1)) < 0.3)
            * rng.choice([-1, 1], (n_features, 1))
            * np.isin(subtypes, groups)
        )

    def noise(n_features):
        gradients = rng.normal(0, 0.3, (n_features, 3)) @ rng.standard_normal((3, n_patients))
        return gradients + rng.standard_normal((n_features, n_patients))

    m_values = rng.normal(0, 1.5, (300, 1)) + signal(300, 1.5, [0]) + signal(300, 2, [1]) + noise(300)
    cnv = rng.choice([-1, 0, 1], (40, n_patients), p=[0.1, 0.8, 0.1])
    cnv[:10] = rng.random(n_patients) < np.where(subtypes == 1, 0.9, 0.05)
    mutations = rng.random((30, n_patients)) < 0.08
    mutations[0] = rng.random(n_patients) < np.where(subtypes == 0, 0.7, 0.05)
    values = {
        "mrna": rng.normal(8, 2, (200, 1)) + signal(200, 2, [0]) + noise(200),
        "methylation": 1 / (1 + 2**-m_values),
        "cnv": cnv,
        "mutations": mutations.astype(int),
    }
    patients = [f"P{number + 1:03d}" for number in range(n_patients)]
    tables = {
        kind: pd.DataFrame(own, genes[: len(own)], patients) for kind, own in values.items() if kind != "methylation"
    }
    tables["methylation"] = pd.DataFrame(values["methylation"], [f"cg9{number:07d}" for number in range(300)], patients)
    return {kind: table.rename_axis("feature").round(4) for kind, table in tables.items()}, pd.Series(
        subtypes, patients
    )


def read_omics(folder, tables, **options):
    return lt.read_cohort(
        omics={kind: saved(folder, table, f"{kind}.csv") for kind, table in tables.items()}, **options
    )
