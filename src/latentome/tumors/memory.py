"""What a model remembers of its training patients' survival and labels. It takes no part in any call.

`leaves` has each training patient's leaf of the tree, or -1 for one that is unassigned.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from latentome.data.outcomes.find import Outcome
from latentome.discovery.tree import Tree
from latentome.stats.survival import kaplan_meier, observed_and_expected, relative_risk, survival_at
from latentome.tumors.outlook import Outlook, times_for

_RATES = ["survival", "lower", "upper"]


@dataclass(frozen=True)
class Risks:
    """The events in each leaf, and those `expected` if all patients had one hazard.

    `rates` is (nodes, `times`, 3): survival and its interval, or NaN where too few were followed.
    """

    endpoint: str
    unit: str
    observed: np.ndarray
    expected: np.ndarray
    times: list[float]
    rates: np.ndarray

    @classmethod
    def of(cls, outcome: Outcome, leaves: np.ndarray, tree: Tree) -> "Risks":
        is_known = outcome.time.notna().to_numpy() & (leaves >= 0)
        time = outcome.time.to_numpy()[is_known]
        event = outcome.event.to_numpy(float)[is_known]
        leaves = leaves[is_known]
        observed, expected = observed_and_expected(time, event, np.searchsorted(tree.leaves, leaves), len(tree.leaves))
        times = times_for(outcome, ())
        rates = np.full((len(tree.parents), len(times), len(_RATES)), np.nan)
        for node, inside in enumerate(tree.holds[:, leaves]):
            if inside.any():
                own = survival_at(kaplan_meier(time[inside], event[inside]), times)
                rates[node] = own[_RATES].where(own["is_followed"], axis=0)
        return cls(outcome.endpoint, outcome.unit, observed, expected, times, rates)

    def relative(self, tree: Tree) -> np.ndarray:
        """For each subtype: observed over expected."""
        membership = tree.membership[:, tree.leaves]
        return relative_risk(membership @ self.observed, membership @ self.expected)

    def outlook(self, tree: Tree) -> Outlook | None:
        """A subtype that was merged from different branches is no node, and has no rate."""
        is_same = (tree.membership[:, None, tree.leaves] == tree.holds[:, tree.leaves]).all(axis=2)
        tables = [
            pd.DataFrame(self.rates[node], columns=_RATES).assign(group=tree.names[subtype], time=self.times)
            for subtype, node in np.argwhere(is_same)
        ]
        if not tables:
            return None
        rates = pd.concat(tables, ignore_index=True)
        return Outlook.of(self.endpoint, self.unit, rates.assign(is_followed=rates["survival"].notna()))


@dataclass(frozen=True)
class LabelCounts:
    """`counts` is (leaves, `names`), for the established labels."""

    names: list[str]
    counts: np.ndarray

    @classmethod
    def of(cls, labels: pd.Series, leaves: np.ndarray, tree: Tree) -> "LabelCounts":
        """A label that only one patient has could name that patient, and is not kept."""
        table = pd.crosstab(leaves, labels.to_numpy()).reindex(tree.leaves, fill_value=0)
        table = table.loc[:, table.sum() > 1]
        return cls(list(table.columns), table.to_numpy())

    def by_subtype(self, tree: Tree) -> pd.DataFrame:
        return pd.DataFrame(tree.membership[:, tree.leaves] @ self.counts, tree.names, self.names)
