"""The shares of the cell types, compared between conditions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from latentome.cells.analysis.units import Units, types_of
from latentome.errors import InputError
from latentome.stats.mixed import mixed_effects
from latentome.stats.testing import false_discovery_rate


def compare_proportions(
    obs: pd.DataFrame,
    *,
    label_key: str = "latentome_label",
    donor_key: str = "donor",
    condition_key: str = "condition",
    covariates: Sequence[str] = (),
    control: str | None = None,
) -> pd.DataFrame:
    """Test each type's share between conditions, by a linear model of the donors' arcsine square-root shares.

    A donor's samples of one condition count once. Donors who have several conditions are paired, and the others count
    too. Unassigned cells are left out.

    Parameters
    ----------
    obs
        A row for each cell.
    label_key, donor_key, condition_key
        Its columns of types, donors and conditions.
    covariates
        Columns to adjust for, such as "batch". Numbers count as a trend, unless the column's name has "batch".
    control
        The condition that the others are compared with. By default one that is called so, or else the first by name.

    Returns
    -------
    DataFrame
        For each type: its mean share in each condition; each adjusted difference in share, as in "ill vs well", with
        the ends of its 95% interval; `p` and `fdr`.
    """
    units = Units.of(obs, donor_key=donor_key, condition_key=condition_key, covariates=covariates, control=control)
    units.warn_if_batches_lean(obs)
    return proportions_between(units, shares_of(units, types_of(obs, label_key)))


def shares_of(units: Units, types: pd.Series) -> pd.DataFrame:
    """Units x types, for the units that have any cell of a type."""
    is_counted = (units.codes >= 0) & types.notna().to_numpy()
    if not is_counted.any():
        raise InputError("No cell has a type, a donor and a condition, so there is nothing to compare.")
    shares = pd.crosstab(units.codes[is_counted], types.to_numpy()[is_counted], normalize="index")
    return shares.rename_axis(index=None, columns=None)


def proportions_between(units: Units, shares: pd.DataFrame) -> pd.DataFrame:
    rows = shares.index.to_numpy()
    conditions = units.conditions[rows]
    levels = [level for level in units.levels if level in conditions]
    design = units.design(rows, levels) if len(levels) > 1 else None
    n_donors = len(set(units.donors[rows]))
    if design is None or len(rows) <= design.shape[1] or n_donors < 2:
        raise InputError(
            f"Proportions cannot be tested with so few donors ({n_donors}) or conditions ({len(levels)}). It takes "
            "two conditions, and more donors than conditions and covariates."
        )
    table = shares.groupby(conditions).mean().T.add_prefix("share in ")
    p = []
    for name, angles in np.arcsin(np.sqrt(shares)).items():
        effects = mixed_effects(angles.to_numpy(), design, len(levels) - 1, units.donors[rows])
        p.append(effects.p)
        for place, level in enumerate(levels[1:]):
            middle = (angles[conditions == level].mean() + angles[conditions == levels[0]].mean()) / 2
            for end, steps in (("", effects.estimates), (", lower", effects.lower), (", upper", effects.upper)):
                table.loc[name, f"{level} vs {levels[0]}{end}"] = _difference_in_share(middle, steps[place])
    table = table.assign(p=p, fdr=false_discovery_rate(np.array(p))).rename_axis(index="type").sort_values("p")
    table.attrs["donors"] = pd.Series(conditions).value_counts().to_dict()
    return table


def _difference_in_share(middle: float, step: float) -> float:
    """Between two angles that lie `step` apart."""
    high, low = np.sin(np.clip([middle + step / 2, middle - step / 2], 0, np.pi / 2)) ** 2
    return float(high - low)
