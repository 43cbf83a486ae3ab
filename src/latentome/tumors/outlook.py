"""The times at which survival is quoted, and the one that stands for how each group fares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from latentome.data.outcomes.find import Outcome
from latentome.errors import require_between

PER_YEAR = {"days": 365.25, "weeks": 365.25 / 7, "months": 12, "years": 1}
_USUAL_YEARS = (1, 3, 5, 10)
_QUOTED_YEARS = 5
# Where nearly all have had their event, every group looks alike.
_LEAST_SURVIVING = 0.15


def times_for(outcome: Outcome, asked: Sequence[float]) -> list[float]:
    """The usual years that follow-up reaches or, if its unit is not known, its quartiles, rounded."""
    for time in asked:
        require_between("Each of the times", time, 0)
    if len(asked):
        return sorted({float(time) for time in asked})
    usual = [years * PER_YEAR.get(outcome.unit, np.inf) for years in _USUAL_YEARS]
    reached = [time for time in usual if time <= outcome.time.max() + 1]
    quartiles = sorted({float(f"{time:.2g}") for time in outcome.time.quantile([0.25, 0.5, 0.75])})
    # Follow-up that was cut off at 1,825 days has reached five years.
    return [min(time, outcome.time.max()) if outcome.unit == "days" else time for time in reached] or quartiles


@dataclass(frozen=True)
class Outlook:
    """`rates` has the `survival`, `lower` and `upper` at one `time`, of the groups that were followed for so long."""

    endpoint: str
    unit: str
    time: float
    rates: pd.DataFrame

    @classmethod
    def of(cls, endpoint: str, unit: str, rates: pd.DataFrame) -> "Outlook":
        """At the time of `rates` that is nearest to five years, among those that tell the groups apart."""
        by_time = rates.groupby("time")
        wanted = _QUOTED_YEARS * PER_YEAR[unit] if unit in PER_YEAR else rates["time"].median()
        is_followed = by_time["is_followed"].mean() > 0.5
        has_survivors = by_time["survival"].median() >= _LEAST_SURVIVING
        time = max(is_followed.index, key=lambda time: (is_followed[time], has_survivors[time], -abs(time - wanted)))
        chosen = rates[(rates["time"] == time) & rates["is_followed"]]
        return cls(endpoint, unit, float(time), chosen.set_index("group")[["survival", "lower", "upper"]])
