"""The methods paragraph of a report on cells, written to go into a paper as it is."""

from importlib.metadata import version

from latentome.cells.analysis.expression import LEAST_CELLS
from latentome.cells.analysis.method import Method
from latentome.cells.analysis.result import CellAnalysis
from latentome.cells.analysis.study import Study
from latentome.errors import counted
from latentome.report.page import Page
from latentome.report.references import DESEQ2_PAPER, PYDESEQ2_PAPER, SISUA_PAPER, VQ_RIM_PAPER
from latentome.report.words import listed


def describe_methods(page: Page, found: CellAnalysis) -> None:
    method = found.method
    software = f"Latentome {version('latentome')}"
    if found.is_training_data:
        page.methods.append(f"A model was trained on these {len(found.cells):,} cells with {software}.")
    else:
        page.methods += [
            f"A saved model was applied to {counted(len(found.cells), 'cell')} with {software}, without retraining.",
            *_inferred(found),
            f"The model had been trained on {training_cells(method)}.",
        ]
    page.methods += _training(method)
    page.references.append(SISUA_PAPER)
    if method.n_states:
        page.references.append(VQ_RIM_PAPER)
    if found.study is not None:
        _study(page, found.study)


def training_cells(method: Method) -> str:
    return "other cells" if method.n_training_cells is None else f"{method.n_training_cells:,} cells"


def _inferred(found: CellAnalysis) -> list[str]:
    method = found.method
    results = {"protein levels": method.n_proteins, "labels": method.n_labels, "states": method.n_states}
    predicted = listed(["embedding", *(name for name, count in results.items() if count)])
    sentences = [f"Their {predicted} came from their RNA counts alone."]
    if method.is_adapted:
        sentences.append("Each gene's capture rate had been adapted to this platform.")
    if method.n_genes_inferred:
        sentences.append(
            f"The data lacked {method.n_genes_inferred:,} of the model's genes, which were inferred from the others."
        )
    populations = "" if found.populations is None else ", or that formed a population which the training data lacked"
    return [
        *sentences,
        f"Cells that lay far from the training cells, or whose counts the model explained poorly{populations}, were "
        "left unassigned.",
    ]


def _training(method: Method) -> list[str]:
    likelihood = "zero-inflated negative binomial" if method.gene_likelihood == "zinb" else "negative binomial"
    sentences = [
        f"It is an autoencoder after SISUA (Ngo Trong et al. 2020; preset '{method.preset}') of the counts of "
        f"{method.n_genes:,} genes, with {method.n_latent} latent dimensions and a {likelihood} likelihood, trained "
        f"for {len(method.losses):,} steps (seed {method.seed})."
    ]
    targets = {"protein": method.n_proteins, "cell label": method.n_labels}
    if guides := [counted(count, kind) for kind, count in targets.items() if count]:
        sentences.append(
            f"It was guided by {listed(guides)}. Those of up to a tenth of the training cells were held out, to "
            "measure and calibrate its predictions."
        )
    if method.batch_key is not None:
        sentences.append(f"The decoder was conditioned on '{method.batch_key}'.")
    if method.n_states:
        sentences.append(
            "Cell states were found in the training cells' embedding by an ensemble of VQ-RIM networks (Chen et al. "
            "2022)."
        )
    return sentences


def _study(page: Page, study: Study) -> None:
    adjusted = f", adjusted for {listed(study.covariates, 20)}" if study.covariates else ""
    page.methods.append(
        f"Proportions were compared on each donor's arcsine square-root shares by a linear model{adjusted}, with a "
        "random intercept for any donor with several conditions, and Benjamini-Hochberg correction."
    )
    if study.expression is not None:
        page.methods.append(
            f"Raw counts were summed by donor, condition and type, where there were at least {LEAST_CELLS} cells, and "
            f"compared with PyDESeq2 {version('pydeseq2')} (Love et al. 2014; Muzellec et al. 2023){adjusted}. Wald "
            "statistics were referred to a t distribution, with Benjamini-Hochberg correction over all tests."
        )
        page.references += [DESEQ2_PAPER, PYDESEQ2_PAPER]
