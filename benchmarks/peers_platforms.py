"""Score a model from one cohort on patients that were measured elsewhere.

    python benchmarks/peers_platforms.py latentome --data FOLDER    # or cohort_z, spearman

A model learns a cohort's established classes (for Latentome, as anchors). No query patient is in that cohort.

single     balanced accuracy on another study or platform, each patient called alone; no call counts as a miss
selected   the query is one class only, and is adapted to: the share moved to another class than it gets unadapted
z_scored   the query is one class only, z-scored among themselves, with default settings: the share moved to
           another class than it gets when scaled like the training patients
typical    the query is a whole, ordinary cohort, adapted to or z-scored: the share that keep their usual call
foreign    the query is another cancer, or noise (each gene shuffled), and is adapted to: the share that get a call

A refusal (lt.InputError) makes no call. So it is the worst result in `single` and `typical`, and safe in the rest.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from common import cohort_folder, parsed, parser_for
from peers_tumors import read_clinical
from scipy.stats import rankdata

PAIRS = [
    ("AML_Verhaak", "AML_Balgobind"), ("AML_Balgobind", "AML_Verhaak"), ("TCGA_BRCA", "TCGA_BRCA_Agilent"),
    ("TCGA_BRCA_Agilent", "TCGA_BRCA"), ("TCGA_BRCA", "BREAST_VDX"), ("TCGA_BRCA", "BREAST_NKI"),
    ("TCGA_BRCA", "BREAST_GSE1992"),
]  # fmt: skip
SELECTED = [
    ("TCGA_BRCA", "Basal"),
    ("TCGA_BRCA", "LumA"),
    ("TCGA_LGG_log2", "IDHwt"),
    ("TCGA_OV_array", "Proliferative"),
]
FOREIGN = [("TCGA_BRCA", "TCGA_GBM"), ("TCGA_GBM", "TCGA_BRCA"), ("TCGA_BRCA", None), ("TCGA_LGG_log2", None)]
RECEPTOR_OF = {"Basal": "ER-", "Her2": "ER-", "LumA": "ER+", "LumB": "ER+"}


def z_scores(x: pd.DataFrame, by: pd.DataFrame) -> pd.DataFrame:
    return (x - by.mean()) / (by.std() + 1e-9)


class Latentome:
    """`call` gives each patient's label, or NaN for no call."""

    def __init__(self, x: pd.DataFrame, labels: pd.Series) -> None:
        import latentome as lt

        self.refusal = lt.InputError
        cohort = AnnData(x.astype(np.float32), labels.to_frame("known"))
        self.model = lt.VQRIM(n_subtypes=labels.nunique(), seed=0).fit(cohort, anchors_key="known")

    def call(self, x: pd.DataFrame, adapt: bool = False) -> pd.Series:
        query = AnnData(x.astype(np.float32))
        try:
            calls = (self.model.adapt(query) if adapt else self.model).predict_labels(query)
        except self.refusal:
            return pd.Series(np.nan, x.index, object)
        return calls["label"].astype(object).where(calls["familiar"])


class CohortZ:
    """Nearest centroid after z-scoring each cohort, as genefu and CMScaller do. It needs a whole, typical cohort."""

    def __init__(self, x: pd.DataFrame, labels: pd.Series) -> None:
        self.x, self.labels = x, labels

    def call(self, x: pd.DataFrame, adapt: bool = False) -> pd.Series:
        genes = self.x.columns.intersection(x.columns)
        known, new = self.views(self.x[genes], x[genes])
        centres = pd.DataFrame(known).groupby(self.labels.to_numpy()).mean()
        distances = np.square(np.asarray(new)[:, None] - centres.to_numpy()).sum(axis=-1)
        return pd.Series(centres.index[distances.argmin(axis=1)], x.index)

    def views(self, known: pd.DataFrame, new: pd.DataFrame) -> list[np.ndarray]:
        return [z_scores(x, x).to_numpy() for x in (known, new)]


class Spearman(CohortZ):
    """Nearest centroid of within-patient ranks: the usual single-sample predictor."""

    def views(self, known, new):
        return [rankdata(x, axis=1) for x in (known, new)]


def load(folder: Path) -> tuple[pd.DataFrame, pd.Series]:
    x = pd.read_csv(folder / "mrna.tsv.gz", sep="\t", index_col=0).T
    x = x.loc[:, ~x.columns.duplicated()].rename_axis(columns=None)
    return x.fillna(x.mean()), read_clinical(folder).subtype.reindex(x.index)


def single(method, first: Path, second: Path) -> float:
    (x, labels), (query, truth) = load(first), load(second)
    labels = labels.map(RECEPTOR_OF) if "ER+" in set(truth) else labels
    labels = labels[labels.isin(truth.dropna())]
    truth = truth[truth.isin(labels) & ~truth.index.isin(labels.index)]
    model = method(x.loc[labels.index], labels)
    called = model.call(query.loc[truth.index])
    if method is not CohortZ:
        alone = pd.concat(model.call(query.loc[[name]]) for name in truth.index[:3])
        assert alone.astype(str).equals(called[:3].astype(str)), "a call depends on the other patients"
    return (called == truth).groupby(truth).mean().mean()


def halves(folder: Path) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame, pd.Series]:
    x, labels = load(folder)
    labels = labels.dropna()
    return x.loc[labels.index[::2]], labels[::2], x.loc[labels.index[1::2]], labels[1::2]


def recalled(method, folder: Path, name: str | None, as_z_scores: bool) -> tuple[pd.Series, pd.Series]:
    """The usual calls for one class (or for all), and those that they get as a cohort of their own."""
    x, labels, query, truth = halves(folder)
    is_selected = truth == name if name else truth.notna()
    given = query[is_selected]
    if as_z_scores:
        x, query, given = z_scores(x, x), z_scores(query, x), z_scores(given, given)
    model = method(x, labels)
    return model.call(query)[is_selected], model.call(given, adapt=not as_z_scores)


def selected(method, folder: Path, name: str, *, as_z_scores: bool) -> float:
    usual, called = recalled(method, folder, name, as_z_scores)
    return (usual.notna() & called.notna() & (called != usual)).mean()


def typical(method, folder: Path, *, as_z_scores: bool) -> float:
    usual, called = recalled(method, folder, None, as_z_scores)
    return (called == usual).mean()


def foreign(method, folder: Path, other: Path | None) -> float:
    x, labels, query, _ = halves(folder)
    query = load(other)[0] if other else query.apply(np.random.default_rng(0).permutation)
    return method(x, labels).call(query, adapt=True).notna().mean()


def score(method) -> dict[str, float]:
    tasks = {
        "single": {f"{a} to {b}": single(method, cohort_folder(a), cohort_folder(b)) for a, b in PAIRS},
        "selected": {f"{a} {b}": selected(method, cohort_folder(a), b, as_z_scores=False) for a, b in SELECTED},
        "z_scored": {f"{a} {b}": selected(method, cohort_folder(a), b, as_z_scores=True) for a, b in SELECTED},
        "typical": {
            f"{a} {'z-scored' if z else 'adapted'}": typical(method, cohort_folder(a), as_z_scores=z)
            for a in sorted(dict(SELECTED))
            for z in (False, True)
        },
        "foreign": {
            f"{a} on {b or 'noise'}": foreign(method, cohort_folder(a), b and cohort_folder(b)) for a, b in FOREIGN
        },
    }
    for task, scores in tasks.items():
        print(task, {name: round(float(value), 2) for name, value in scores.items()})
    return {task: round(float(np.mean(list(scores.values()))), 3) for task, scores in tasks.items()}


def main() -> None:
    methods = {"latentome": Latentome, "cohort_z": CohortZ, "spearman": Spearman}
    parser = parser_for(__doc__)
    parser.add_argument("method", choices=methods)
    print(json.dumps(score(methods[parsed(parser).method])))


if __name__ == "__main__":
    main()
