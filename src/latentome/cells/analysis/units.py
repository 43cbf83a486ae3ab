"""The units of a study's tests. A unit is all of one donor's cells in one condition."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from latentome.data.calls import UNASSIGNED
from latentome.data.columns import as_text, column_key, first_column, require_column
from latentome.errors import InputError, some
from latentome.progress import warn
from latentome.stats.mixed import independent_columns

_CONTROLS = ("control", "ctrl", "ctl", "healthy", "hc", "normal", "untreated", "unstimulated", "wt", "baseline")
# The share of a condition's variance among the units that the batches explain.
_LEANING = 0.2


class ConfoundedError(InputError):
    """The covariates alone tell the conditions."""


@dataclass(frozen=True)
class Units:
    """`codes` has each cell's unit, or -1. `levels` are the conditions, with the control first.

    `covariates` is units x terms. A class of a covariate has the share of the unit's cells that are in it.
    """

    codes: np.ndarray
    donors: np.ndarray
    conditions: np.ndarray
    levels: list[str]
    covariates: np.ndarray
    covariate_names: list[str]

    @classmethod
    def of(
        cls, obs: pd.DataFrame, *, donor_key: str, condition_key: str, covariates: Sequence[str], control: str | None
    ) -> "Units":
        asked = [covariates] if isinstance(covariates, str) else covariates
        names = list(dict.fromkeys(require_column(obs, name, "a covariate") for name in asked))
        condition = obs[require_column(obs, condition_key, "the conditions")]
        keys = pd.DataFrame({"donor": as_text(obs[require_column(obs, donor_key, "the donors")])})
        keys["condition"] = as_text(condition).to_numpy()
        if (is_lacking := obs[names].isna().any(axis=1).to_numpy()).any():
            warn(f"{is_lacking.sum():,} cells have no value of {some(names)}, and take no part in the tests.")
        grouped = keys.mask(np.column_stack([is_lacking] * 2)).groupby(["donor", "condition"])
        codes = grouped.ngroup().fillna(-1).to_numpy(int)
        units = grouped.size().index
        conditions = units.get_level_values("condition").to_numpy(str)
        return cls(
            codes=codes,
            donors=units.get_level_values("donor").to_numpy(str),
            conditions=conditions,
            levels=_levels(sorted(set(conditions.tolist())), condition, control),
            covariates=np.hstack([np.zeros((len(units), 0)), *(_terms(obs[name], codes) for name in names)]),
            covariate_names=names,
        )

    def design(self, rows: np.ndarray, levels: Sequence[str], *, within_donors: bool = False) -> np.ndarray:
        """Of those units: an intercept, any donors, the covariates, and last each of `levels` but the first."""
        donors = self.donors[rows]
        blocks = donors[:, None] == np.unique(donors) if within_donors else np.ones((len(donors), 1))
        tested = self.conditions[rows, None] == np.array(levels[1:])
        design = np.hstack([blocks, self.covariates[rows], tested], dtype=float)
        kept = independent_columns(design)
        if kept[-tested.shape[1] :] != list(range(design.shape[1]))[-tested.shape[1] :]:
            raise ConfoundedError(
                f"The conditions are confounded with {some(self.covariate_names)}: the effect of one cannot be told "
                "from that of the other. Leave that covariate out, and take any difference to be of either."
            )
        return design[:, kept]

    def unconfounded(self) -> "Units":
        """These units, unless the covariates alone tell their conditions."""
        if len(self.levels) > 1:
            self.design(np.arange(len(self.donors)), self.levels)
        return self

    def warn_if_batches_lean(self, obs: pd.DataFrame) -> None:
        """Of a column of batches that is no covariate."""
        name = first_column(obs.columns, ["batch"])
        if name is None or name in self.covariate_names or len(self.levels) < 2:
            return
        batches = _terms(as_text(obs[name]), self.codes)
        tested = (self.conditions[:, None] == np.array(self.levels)).astype(float)
        left = np.square(tested - batches @ np.linalg.lstsq(batches, tested)[0]).sum(axis=0)
        explained = (1 - left / np.square(tested - tested.mean(axis=0)).sum(axis=0)).max()
        if explained > 1 - 1e-6:
            warn(
                f"The conditions are confounded with '{name}'. Any difference between them may be that of the batches."
            )
        elif explained > _LEANING:
            warn(
                f"The conditions are partly confounded with '{name}', which was not adjusted for. Make it a covariate."
            )


def types_of(obs: pd.DataFrame, label_key: str) -> pd.Series:
    """NaN for "unassigned", which is no type."""
    labels = as_text(obs[require_column(obs, label_key, "the types")])
    return labels.mask(labels == UNASSIGNED)


def _levels(present: list[str], column: pd.Series, control: str | None) -> list[str]:
    if control is not None and str(control) not in present:
        raise InputError(f"There is no condition '{control}'. The conditions are {some(present, 20)}.")
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        ordered = [name for name in as_text(column.cat.categories.to_series()) if name in present]
    else:
        ordered = sorted(present, key=lambda name: column_key(name) not in _CONTROLS)
    return sorted(ordered, key=lambda name: name != str(control))


def _terms(column: pd.Series, codes: np.ndarray) -> np.ndarray:
    """Batches are often numbered, so a column of that name is classes whatever it holds."""
    is_used = codes >= 0
    if pd.api.types.is_numeric_dtype(column) and "batch" not in column_key(column.name):
        means = column[is_used].astype(float).groupby(codes[is_used]).mean().to_numpy()
        return ((means - means.mean()) / (means.std() or 1))[:, None]
    classes = pd.factorize(column, use_na_sentinel=False)[0][is_used]
    return pd.crosstab(codes[is_used], classes, normalize="index").to_numpy(float)
