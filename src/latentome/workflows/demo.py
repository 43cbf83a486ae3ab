"""Both jobs on simulated data, scored against the truth that was planted."""

import numpy as np
import pandas as pd

from latentome.cells.model import SISUA
from latentome.cells.simulate import simulate_cells
from latentome.data.keys import PREDICTED_PROTEINS, PROTEINS
from latentome.progress import collected_remarks, note
from latentome.stats.clusters import agreement
from latentome.tumors.model import VQRIM
from latentome.tumors.simulate import simulate_cohort
from latentome.workflows import cells, tumors
from latentome.workflows.options import CellFit, CellResults, CellStates, CohortFit, CohortResults, Common
from latentome.workflows.run import Run, started

REPORTS = ("cells", "tumors")


def demo(common: Common) -> list[str]:
    """Returns the findings."""
    findings = ["All of this data is simulated."]
    with started("demo", common) as run:
        for name, job in zip(REPORTS, (_cells, _tumors), strict=True):
            (run.folder / name).mkdir()
            with collected_remarks() as remarks:
                note(f"These {name} are simulated.")
                findings += job(Run(run.folder / name, remarks, "a simulation"), common)
    return findings


def _cells(run: Run, common: Common) -> list[str]:
    data = simulate_cells(seed=common.seed)
    types = data.obs["cell_type"]
    proteins = data.obsm[PROTEINS].copy()
    hidden = np.arange(data.n_obs) % 5 > 0
    data.obs = pd.DataFrame({"cell_type": types.mask(hidden)})
    data.obsm[PROTEINS].loc[hidden] = np.nan
    fitting = CellFit(labels_key="cell_type")
    cells.fit_in(run, SISUA(**common.runtime), data, fitting=fitting, states=CellStates(), wanted=CellResults())
    right = np.mean(data.obs["latentome_best_label"][hidden].astype(str) == types[hidden].astype(str))
    correlations = data.obsm[PREDICTED_PROTEINS][hidden].corrwith(np.log1p(proteins[hidden]))
    states = data.obs["latentome_best_state"]
    return [
        f"Cells: a fifth of {data.n_obs:,} had labels and proteins. Of the rest, {right:.1%} got their planted "
        f"type, and their proteins were predicted at a mean correlation of {correlations[:-1].mean():.2f} "
        f"({correlations.iloc[-1]:.2f} for the antibody that is noise).",
        f"Cells: {states.nunique()} states were found for {types.nunique()} planted types (adjusted Rand index "
        f"{agreement(types, states)['ARI']:.2f}).",
    ]


def _tumors(run: Run, common: Common) -> list[str]:
    cohort = simulate_cohort(n_mirnas=100, seed=common.seed)
    tumors.fit_in(run, VQRIM(**common.runtime), cohort, CohortFit(), CohortResults(covariates=["age"]))
    planted = cohort.obs["subtype"]
    found = pd.read_csv(run.folder / "subtypes.csv")["best_label"]
    return [
        f"Tumours: {found.nunique()} subtypes were found for {planted.nunique()} planted among {cohort.n_obs} patients "
        f"(adjusted Rand index {agreement(planted, found)['ARI']:.2f})."
    ]
