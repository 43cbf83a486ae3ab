"""Score what a method finds in cells without being told.

    python benchmarks/peers_states.py latentome --data FOLDER    # or leiden
    python benchmarks/peers_states.py latentome --tasks unseen --data FOLDER

states   clusters from RNA alone, labels withheld, with two seeds:
         f1     for each type of 20 cells or more, the F1 of the cluster that matches it best; then the mean
         ami    adjusted mutual information with the types
         seeds  adjusted Rand index between the two seeds
unseen   a type is left out of the reference, and the query is another run or other donors:
         caught   the share of that type's cells that `annotate` leaves unassigned
         refused  the share of the other cells that it leaves unassigned
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from common import cell_file, parsed, parser_for
from peers_cells import load, only
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

SETS = ["pbmc10k_cite", "pbmc4k_labels", "liu_covid_cite", "kang_controls"]
NO_TYPE = ["unknown", "undefined", "Other"]
UNSEEN = [
    ("pbmc10k_cite", "B cells", "pbmc5k_cite", "B"), ("pbmc10k_cite", "NK cells", "pbmc5k_cite", "NK"),
    ("kang_controls", "FCGR3A+ Monocytes", None, None), ("liu_covid_cite", "Plasmablast", None, None),
    ("liu_covid_cite", "Mono_Nonclassical", None, None),
]  # fmt: skip


def batch_key(cells) -> str | None:
    return "batch" if "batch" in cells.obs and cells.obs["batch"].nunique() > 1 else None


def latentome(cells, seed: int) -> pd.Series:
    import latentome as lt

    lt.SISUA(seed=seed).fit(cells, batch_key=batch_key(cells)).fit_states(cells).annotate(cells)
    return cells.obs["latentome_state"]


def leiden(cells, seed: int) -> pd.Series:
    """scanpy's tutorial, at its default resolution."""
    import scanpy as sc

    sc.pp.normalize_total(cells)
    sc.pp.log1p(cells)
    sc.pp.highly_variable_genes(cells, n_top_genes=2000, batch_key=batch_key(cells))
    sc.pp.pca(cells, random_state=seed)
    sc.pp.neighbors(cells, transformer="sklearn", random_state=seed)
    sc.tl.leiden(cells, flavor="igraph", n_iterations=2, random_state=seed)
    return cells.obs["leiden"]


def best_match_f1(truth: pd.Series, found: pd.Series) -> pd.Series:
    table = pd.crosstab(truth, found)
    f1 = 2 * table / np.add.outer(table.sum(axis=1).to_numpy(), table.sum().to_numpy())
    return f1.max(axis=1)[table.sum(axis=1) >= 20]


def score_states(method, file: Path) -> dict[str, float]:
    cells = load(file)
    truth = cells.obs.cell_type.astype(str)[~cells.obs.cell_type.isin(NO_TYPE)]
    runs = [method(only(cells), seed).astype(str) for seed in (0, 1)]
    return {
        "clusters": np.mean([run.nunique() for run in runs]),
        "f1": np.mean([best_match_f1(truth, run[truth.index]).mean() for run in runs]),
        "ami": np.mean([adjusted_mutual_info_score(truth, run[truth.index]) for run in runs]),
        "seeds": adjusted_rand_score(*runs),
    }


def score_unseen(reference, left_out: str, query=None, its_name: str | None = None) -> dict[str, float]:
    """With no `query`, every third donor is the query, or else every third cell."""
    import latentome as lt

    if query is None:
        units = pd.factorize(reference.obs["donor"])[0] if "donor" in reference.obs else np.arange(reference.n_obs)
        reference, query, its_name = reference[units % 3 > 0], reference[units % 3 == 0], left_out
    reference = only(reference[~reference.obs.cell_type.isin([left_out, *NO_TYPE])], labels=True)
    truth, query = query.obs.cell_type.astype(str), only(query)
    lt.SISUA(seed=0).fit(reference, batch_key=batch_key(reference), labels_key="cell_type").annotate(query)
    unassigned = query.obs["latentome_label"] == "unassigned"
    return {
        "caught": unassigned[truth == its_name].mean(),
        "refused": unassigned[~truth.isin([its_name, *NO_TYPE])].mean(),
    }


def shown(rows: dict[str, dict[str, float]]) -> dict[str, float]:
    table = pd.DataFrame(rows).T
    print(table.round(3).to_string(), flush=True)
    return table.mean().round(3).to_dict()


def states(method) -> dict[str, float]:
    return shown({name: score_states(method, cell_file(name)) for name in SETS})


def unseen() -> dict[str, float]:
    return shown({
        f"{name} without {left_out}": score_unseen(
            load(cell_file(name)), left_out, query and load(cell_file(query)), its_name
        )
        for name, left_out, query, its_name in UNSEEN
    })  # fmt: skip


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("method", choices=["latentome", "leiden"])
    parser.add_argument("--tasks", nargs="+", choices=["states", "unseen"], default=["states", "unseen"])
    args, results = parsed(parser), {}
    if "states" in args.tasks:
        results |= states(globals()[args.method])
    if "unseen" in args.tasks and args.method == "latentome":
        results |= unseen()
    print(json.dumps(results))


if __name__ == "__main__":
    main()
