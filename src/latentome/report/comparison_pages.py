"""The reports of the two comparisons."""

from importlib.metadata import version

from latentome.errors import counted
from latentome.papers.cells import CellComparison
from latentome.papers.tumors import TumorComparison
from latentome.report import comparison_figures as figures
from latentome.report.page import Page
from latentome.report.references import SISUA_PAPER, VQ_RIM_PAPER
from latentome.report.words import p_text

# The likelihood is not among them, since it cannot be compared between all of the models.
_MEANINGS = {
    "imputation error": "restoring hidden counts",
    "marker r": "making marker genes follow their proteins",
    "F1": "telling the labels from the embedding",
    "NMI": "clustering the cells by their labels",
    "AMI": "matching the established labels",
    "silhouette": "setting its classes apart",
}


def describe_cell_comparison(page: Page, comparison: CellComparison, n_cells: int) -> None:
    page.describe_data(counted(n_cells, "cell"))
    by_model = comparison.models.drop(columns="seed").groupby("model", sort=False)
    n_seeds = comparison.models["seed"].nunique()
    means = by_model.mean()
    for name in means.columns.intersection(["imputation error", "marker r", "F1", "NMI"]):
        ranked = means[name].dropna().sort_values(ascending=name in figures.LOWER_IS_BETTER)
        page.finding(
            f"Best at {_MEANINGS[name]} ({name}): {ranked.index[0]} ({ranked.iloc[0]:.3f}), then {ranked.index[1]} "
            f"({ranked.iloc[1]:.3f})."
        )
    if n_seeds == 1:
        page.finding("These come from one seed, so small differences may be noise; --seeds 3 shows the spread.")
    page.heading("The models")
    page.figure(
        "model_scores", figures.model_scores(comparison), "Held-out cells. A dot is one seed, and the bar is the mean."
    )
    page.table(
        means,
        "Means over the seeds. The default and scvi are given or infer each cell's depth, so compare "
        "likelihoods only among sisua, movae and scvae.",
        formats=dict.fromkeys(means, "{:,.3f}".format),
    )
    page.figure(
        "denoised_space",
        figures.denoised_space(comparison),
        "Denoised cells in the principal components of the original ones. They should keep their places.",
    )
    if len(comparison.sweeps):
        page.heading("How much supervision")
        page.figure(
            "sweeps",
            figures.sweeps(comparison),
            "The paper's SISUA, with a share of the cells labelled (0 is scvae) and with other weights.",
        )
    page.methods.append(
        f"With Latentome {version('latentome')}, following Ngo Trong et al. (2020), each model was trained on 90% of "
        "the cells, in which a quarter of the non-zero counts n were replaced by Binomial(n, 0.2), and scored on the "
        f"rest, for {counted(n_seeds, 'seed')}. Imputation error is the median absolute error on entries corrupted "
        "likewise. The marginal log-likelihood used 200 importance samples. Marker genes were correlated with "
        "CLR-normalised proteins. F1 is that of logistic regression on the embedding, and the clustering scores are "
        "those of k-means on it."
    )
    page.references.append(SISUA_PAPER)


def describe_tumor_comparison(page: Page, comparison: TumorComparison, n_epochs: int) -> None:
    page.describe_data(counted(len(comparison.labels[0]), "patient"))
    epochs = counted(n_epochs, "epoch")
    table = comparison.table
    score = "AMI" if "AMI" in table else "silhouette"
    for k, rows in table.groupby("K", sort=False):
        values = rows.set_index(rows["features"] + " + " + rows["clusterer"])[score].fillna(0)
        page.finding(
            f"With the number of subtypes {k}, the best at {_MEANINGS[score]} ({score}) is {values.idxmax()} "
            f"({values.max():.2f}). The paper's VQ-VAE "
            f"+ RIM has {values['VQ-VAE + RIM']:.2f}, our default {values['our default + ensemble']:.2f}, and k-means "
            f"on our preprocessing {values['our preprocessing + k-means']:.2f}."
        )
        page.heading(f"K {k}")
        page.table(
            rows.drop(columns="K"),
            "Each silhouette is in the method's own space, which flatters those that put patients on a few points.",
            formats={"log_rank_p": p_text},
        )
        page.figure(
            f"method_panels_{k}",
            figures.method_panels(comparison, k=str(k)),
            "Principal components of each method's space.",
        )
    page.finding(
        f"The table has {len(table)} methods. Choosing one by its survival p-value would make that p-value meaningless."
    )
    page.methods.append(
        f"With Latentome {version('latentome')}, following Chen et al. (2022), an autoencoder, a variational "
        f"autoencoder and a VQ-VAE were each trained for {epochs}, and clustered by k-means, spectral clustering, a "
        f"Gaussian mixture, and RIM for {epochs} more. Automatic K is the best silhouette from 2 to 8 or, for RIM, "
        "what is left of 20 classes. Log-rank p-values are by permutation."
    )
    page.references.append(VQ_RIM_PAPER)
