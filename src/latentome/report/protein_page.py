"""The part of a report on cells that says how well proteins are predicted."""

import pandas as pd

from latentome.cells.analysis.proteins import ProteinAnalysis
from latentome.errors import counted
from latentome.report import cell_figures as figures
from latentome.report.page import Page
from latentome.report.words import listed, percent

_MOST_GATES = 48
# Of 90% intervals.
_LEAST_COVERAGE = 0.8


def describe_proteins(page: Page, proteins: ProteinAnalysis) -> None:
    reliability = proteins.reliability.sort_values("correlation", ascending=False)
    page.heading("Proteins")
    page.text(
        "Levels and 90% intervals are log(1 + count) on the scale of the training run. Staining differs between "
        "runs, so another run's counts may be higher or lower throughout."
    )
    if proteins.here is None:
        page.finding(_verdicts(reliability["verdict"], "on held-out cells"))
        _in_training(page, proteins, reliability)
    else:
        _here(page, proteins.here, reliability)
    if proteins.markers is not None:
        page.figure(
            "marker_agreement",
            figures.marker_agreement(proteins.markers),
            "Marker genes against the proteins that were measured, before and after denoising.",
        )


def _verdicts(verdicts: pd.Series, where: str) -> str:
    good = verdicts.index[verdicts == "good"]
    useless = verdicts.index[verdicts == "useless"]
    return (
        f"{len(good)} of {(verdicts != 'control').sum()} proteins are predicted well from RNA (correlation of 0.7 or "
        f"more {where})"
        + (f": {listed(good, 8)}." if len(good) else ".")
        + (f" Do not use the predictions of {listed(useless, 8)}." if len(useless) else "")
    )


def _in_training(page: Page, proteins: ProteinAnalysis, reliability: pd.DataFrame) -> None:
    page.table(
        reliability.dropna(axis=1, how="all"),
        "How well each protein is predicted, on cells whose proteins were held out of training. The threshold for "
        "positive is blank for a protein with one mode.",
    )
    if reliability["correlation"].count():
        page.figure("protein_reliability", figures.protein_reliability(reliability), "The same correlations.")
    if measured := [name for name in reliability.index if name in proteins.measured]:
        which = f" These are the {_MOST_GATES} best predicted." if len(measured) > _MOST_GATES else ""
        page.figure(
            "protein_gates",
            figures.protein_gates(proteins.gates, proteins.measured[measured[:_MOST_GATES]]),
            f"Measured counts, with the background (blue) and positive (orange) Gaussians and the threshold.{which}",
        )


def _here(page: Page, here: pd.DataFrame, reliability: pd.DataFrame) -> None:
    here = here.loc[reliability.index].sort_values("correlation", ascending=False, kind="stable")
    real = here[here["verdict"] != "control"]
    checked = real.dropna(subset="correlation")
    if len(checked):
        page.finding(_verdicts(checked["verdict"], "with what was measured in these cells"))
    if len(too_narrow := checked.index[checked["coverage"] < _LEAST_COVERAGE]):
        page.finding(
            f"The 90% intervals of {listed(too_narrow, 8)} hold under {_LEAST_COVERAGE:.0%} of the measurements here. "
            "Another staining can do that alone."
        )
    if len(checked) < len(real):
        page.finding(
            f"The predictions of {counted(len(real) - len(checked), 'protein')} could not be checked, as these cells "
            "did not measure them. Their scores in training need not hold here."
        )
    columns = {
        "verdict here": here["verdict"].where(here["correlation"].notna(), "not measured"),
        "correlation here": here["correlation"],
        "within the interval": here["coverage"],
        "measured less predicted": here["shift"],
        "verdict in training": reliability["verdict"],
        "correlation in training": reliability["correlation"],
    }
    page.table(
        pd.DataFrame(columns, here.index).dropna(axis=1, how="all"),
        "How well each protein is predicted in these cells, and in the cells that were held out of training.",
        formats={"within the interval": percent},
    )
