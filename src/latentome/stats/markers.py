"""What sets a group apart, as effect sizes. A p-value for groups found in the same data would be circular."""

import numpy as np
import pandas as pd
from scipy import sparse


def group_sums(values: np.ndarray | sparse.csr_matrix, groups: pd.Series) -> np.ndarray:
    """(3, groups, features): the number of values, their sum and their sum of squares. They add up over rows.

    `values` is rows x features, on a log scale, and may hold NaN if dense. `groups` is categorical.
    """
    codes = groups.cat.codes.to_numpy(int)
    members = (codes == np.arange(len(groups.cat.categories))[:, None]).astype(float)
    if isinstance(values, np.ndarray):
        known = np.nan_to_num(values)
        return np.stack([members @ ~np.isnan(values), members @ known, members @ np.square(known, dtype=float)])
    # The place of each entry in (groups, features), after a first row for the entries of no group.
    places = np.repeat((codes + 1) * values.shape[1], np.diff(values.indptr)) + values.indices
    entries = values.data.astype(float)
    size = (len(members) + 1) * values.shape[1]
    sums = [np.bincount(places, part, size).reshape(-1, values.shape[1])[1:] for part in (entries, entries**2)]
    return np.stack(np.broadcast_arrays(members.sum(axis=1, keepdims=True), *sums))


def effects_from(own: np.ndarray, groups: pd.Index, features: pd.Index) -> pd.DataFrame:
    """From the `group_sums`, each group against the rest: the `difference` of means, and Cohen's d as `effect`."""
    rest = [part.sum(axis=0) - part for part in own]
    means = [total / size.clip(1) for size, total, _ in (own, rest)]
    scatter = sum(square - total**2 / size.clip(1) for size, total, square in (own, rest))
    pooled = np.sqrt(np.maximum(scatter, 0) / (own[0] + rest[0] - 2).clip(1))
    difference = np.where((own[0] > 0) & (rest[0] > 0), means[0] - means[1], np.nan)
    columns = {
        "group": np.repeat(groups, len(features)),
        "feature": np.tile(features, len(groups)),
        "effect": (difference / pooled.clip(1e-6)).ravel(),
        "difference": difference.ravel(),
    }
    return pd.DataFrame(columns).dropna()


def top_markers(effects: pd.DataFrame, n_each: int) -> pd.DataFrame:
    """The features that are highest in each group, with the groups in their own order."""
    raised = effects[effects["effect"] > 0]
    order = np.lexsort([-raised["effect"], pd.factorize(raised["group"])[0]])
    return raised.iloc[order].groupby("group", sort=False).head(n_each).reset_index(drop=True)
