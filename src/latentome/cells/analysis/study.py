"""The tests between a study's conditions, as the commands make them."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from latentome.cells.analysis.design import Design
from latentome.cells.analysis.expression import LEAST_CELLS, expression_between
from latentome.cells.analysis.proportions import proportions_between, shares_of
from latentome.cells.analysis.units import Units
from latentome.errors import InputError
from latentome.progress import warn


@dataclass(frozen=True)
class Study:
    """`shares` has a row for each donor and condition. `confounded_with` is a column of batches that was no covariate.

    `n_left_out` cells were unassigned or of doubtful quality.
    """

    covariates: list[str]
    confounded_with: str | None
    n_left_out: int
    shares: pd.DataFrame
    proportions: pd.DataFrame
    expression: pd.DataFrame | None

    @classmethod
    def of(
        cls,
        design: Design,
        types: pd.Series,
        matrix: Any,
        genes: pd.Index,
        antibodies: pd.DataFrame | None,
        *,
        with_expression: bool,
    ) -> "Study | None":
        """None if the design allows no test. `types` is NaN for the cells to leave out."""
        if (units := design.units) is None:
            return None
        try:
            shares = shares_of(units, types)
            proportions = proportions_between(units, shares)
        except InputError as error:
            warn(str(error))
            return None
        return cls(
            covariates=units.covariate_names,
            confounded_with=design.confounded_with,
            n_left_out=int(types.isna().sum()),
            shares=labelled(shares, units),
            proportions=proportions,
            expression=_expression(units, types, matrix, genes, antibodies) if with_expression else None,
        )


def labelled(shares: pd.DataFrame, units: Units) -> pd.DataFrame:
    """By condition, with the control first, and donor."""
    conditions = pd.Categorical(units.conditions[shares.index], units.levels)
    index = pd.MultiIndex.from_arrays([conditions, units.donors[shares.index]], names=["condition", "donor"])
    return shares.set_axis(index).sort_index()


def _expression(
    units: Units, types: pd.Series, matrix: Any, genes: pd.Index, antibodies: pd.DataFrame | None
) -> pd.DataFrame | None:
    try:
        return expression_between(units, types, matrix, genes, antibodies, LEAST_CELLS)
    except InputError as error:
        warn(f"Expression was not tested. {error}")
        return None
