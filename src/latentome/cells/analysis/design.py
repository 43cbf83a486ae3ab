"""A study's samples, donors and conditions, and what they allow to be compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from latentome.cells.analysis.pseudobulk import summed_counts
from latentome.cells.analysis.units import ConfoundedError, Units
from latentome.cells.confounding import CONDITION_COLUMNS
from latentome.data.columns import as_text, first_column, require_column
from latentome.data.keys import SAMPLE
from latentome.errors import InputError
from latentome.progress import warn

_DONOR_COLUMNS = ("donor", "donor_id", "patient", "patient_id", "individual", "subject")
_MOST_SAMPLES = 1000


@dataclass(frozen=True)
class Design:
    """The columns of `obs` that describe a study, and its `units` if it has donors and conditions to compare.

    The batch is a covariate of those, unless they are `confounded_with` it.
    """

    sample: str | None
    batch: str | None
    condition: str | None
    units: Units | None = None
    confounded_with: str | None = None

    @classmethod
    def of(
        cls,
        obs: pd.DataFrame,
        *,
        batch_key: str | None,
        donor_key: str | None,
        condition_key: str | None,
        covariates: Sequence[str],
        control: str | None,
    ) -> "Design":
        def column(named: str | None, usual: tuple[str, ...], purpose: str) -> str | None:
            return first_column(obs.columns, usual) if named is None else require_column(obs, named, purpose)

        sample = first_column(obs.columns, (SAMPLE, "sample_id"))
        sample = sample if sample is not None and obs[sample].nunique() <= _MOST_SAMPLES else None
        batch = first_column(obs.columns, [batch_key or "batch", "batch"])
        donor = column(donor_key, _DONOR_COLUMNS, "the donors")
        condition = column(condition_key, CONDITION_COLUMNS, "the conditions")
        has_conditions = condition is not None and obs[condition].nunique() > 1
        if donor is None or condition is None or not has_conditions:
            if covariates or control:
                raise InputError(
                    "Covariates and a control need donors and two conditions. Set --donor-key and --condition-key."
                )
            if has_conditions:
                warn(
                    f"Nothing was tested between the values of '{condition}': no column names the donors. Set "
                    "--donor-key."
                )
            return cls(sample, batch, condition)

        # Batches may be numbered, and are classes all the same.
        classes = obs if batch is None else obs.assign(**{batch: as_text(obs[batch])})
        units_with = partial(Units.of, classes, donor_key=donor, condition_key=condition, control=control)
        units = units_with(covariates=covariates).unconfounded()
        if batch is None or obs[batch].nunique() < 2:
            return cls(sample, batch, condition, units)
        try:
            return cls(sample, batch, condition, units_with(covariates=[batch, *covariates]).unconfounded())
        except ConfoundedError:
            return cls(sample, batch, condition, units, confounded_with=batch)


@dataclass(frozen=True)
class Samples:
    """`cell_counts` is samples x types. The other two are the tables of `pseudobulk`."""

    cell_counts: pd.DataFrame
    pseudobulk: pd.DataFrame
    pseudobulk_groups: pd.DataFrame

    @classmethod
    def of(cls, matrix: Any, var: pd.DataFrame, obs: pd.DataFrame, sample_key: str, label_key: str) -> "Samples":
        counts = pd.crosstab(as_text(obs[sample_key]), obs[label_key])
        counts = counts.reindex(columns=list(obs[label_key].cat.categories), fill_value=0)
        sums, groups = summed_counts(matrix, var, obs, sample_key=sample_key, label_key=label_key)
        return cls(counts.rename_axis(index="sample", columns=None), sums.rename_axis("gene"), groups)
