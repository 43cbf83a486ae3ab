"""The report on a panel of genes."""

from importlib.metadata import version

from latentome.report.page import Page
from latentome.tumors.analysis.panel import CONFIDENT, Panel


def describe_panel(page: Page, panel: Panel) -> None:
    overall = panel.agreement.iloc[0]
    page.findings.append(
        f"On held-out patients, a panel of {len(panel.genes)} genes agrees with the full model on "
        f"{overall['agreement']:.0%} of {overall['patients']:,.0f} calls."
    )
    if overall["confident_patients"]:
        page.findings.append(
            f"Among the {overall['confident_patients']:,.0f} calls with a confidence of {CONFIDENT} or more, it "
            f"agrees on {overall['confident_agreement']:.0%}."
        )
    by_subtype = panel.agreement["agreement"].iloc[1:]
    page.findings.append(f"It is weakest for {by_subtype.idxmin()}, at {by_subtype.min():.0%}.")
    page.heading("Agreement with the full model")
    page.table(panel.agreement, "Each patient was called by a panel that was chosen and fitted without it.")
    page.text("This holds on this cohort's platform. Another assay of the same genes needs a check of its own.")
    page.heading("The genes")
    page.table(
        panel.genes, "In the order in which they were chosen. 'latentome predict' takes the model beside this page."
    )
    page.methods.append(
        f"With Latentome {version('latentome')}, {len(panel.genes)} genes were chosen by forward selection for a ridge "
        "regression of the full model's probabilities, and each division of its tree was mimicked by logistic "
        "regression. Agreement is from five-fold cross-validation of both steps."
    )
