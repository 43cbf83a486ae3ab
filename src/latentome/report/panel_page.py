"""The report on a panel of genes."""

from importlib.metadata import version

from latentome.errors import counted
from latentome.report.page import Page
from latentome.report.references import VQ_RIM_PAPER
from latentome.report.words import percent
from latentome.tumors.analysis.panel import CONFIDENT, Panel


def describe_panel(page: Page, panel: Panel) -> None:
    page.describe_data(counted(len(panel.calls), "patient"))
    page.describe_model("which the panel mimics")
    overall = panel.agreement.iloc[0]
    page.finding(
        f"On held-out patients, a panel of {len(panel.genes)} genes agrees with the full model on "
        f"{overall['agreement']:.0%} of {overall['patients']:,.0f} calls."
    )
    if overall["confident_patients"]:
        page.finding(
            f"Among the {overall['confident_patients']:,.0f} calls with a confidence of {CONFIDENT} or more, it "
            f"agrees on {overall['confident_agreement']:.0%}."
        )
    by_subtype = panel.agreement["agreement"].iloc[1:]
    page.finding(f"It is weakest for {by_subtype.idxmin()}, at {by_subtype.min():.0%}.")
    page.heading("Agreement with the full model")
    page.table(
        panel.agreement,
        "Each patient was called by a panel that was chosen and fitted without it.",
        formats={"agreement": percent, "confident_agreement": percent},
    )
    page.text("This holds on this cohort's platform. Another assay of the same genes needs a check of its own.")
    page.heading("The genes")
    page.table(
        panel.genes, "In the order in which they were chosen. 'latentome predict' takes the model beside this page."
    )
    page.methods.append(
        f"With Latentome {version('latentome')}, {len(panel.genes)} genes were chosen by forward selection for a ridge "
        "regression of a saved VQ-RIM model's (Chen et al. 2022) probabilities, and each division of its tree was "
        "mimicked by logistic "
        "regression. Agreement is from five-fold cross-validation of both steps."
    )
    page.references.append(VQ_RIM_PAPER)
