"""The user's own labels. They stand, and predictions fill their gaps."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from latentome.data.calls import UNASSIGNED
from latentome.data.classes import class_names
from latentome.data.columns import as_text, require_column


def given_labels(obs: pd.DataFrame, key: str, unlabeled: str | Sequence[str], known: Sequence[str]) -> pd.Series:
    """NaN where there is none. One that differs from a `known` label only in letter case is that label."""
    labels = as_text(obs[require_column(obs, key, "the labels")])
    no_label = {
        UNASSIGNED,
        *(str(name).casefold() for name in ([unlabeled] if isinstance(unlabeled, str) else unlabeled)),
    }
    spelling = {name.casefold(): name for name in known} | {name: name for name in known}
    names = [name for name in labels.dropna().unique() if name.casefold() not in no_label]
    return labels.map({name: spelling.get(name) or spelling.get(name.casefold(), name) for name in names}).astype(
        object
    )


def with_gaps_filled(given: pd.Series, predicted: pd.Series | None) -> pd.Series:
    """As categories, with the model's labels first, so that they keep their colours."""
    types = given.where(given.notna(), UNASSIGNED if predicted is None else predicted.astype(object).to_numpy())
    names = dict.fromkeys([*([] if predicted is None else class_names(predicted)), *class_names(types)])
    return types.astype(pd.CategoricalDtype([*names, *([UNASSIGNED] if (types == UNASSIGNED).any() else [])]))


@dataclass(frozen=True)
class LabelCheck:
    """`confusion` is given x predicted labels. The rest is of the cells whose given label is one of the model's.

    `accuracy` is None if there are none. An unassigned cell counts as wrong, and is among the `disagreements`.
    """

    confusion: pd.DataFrame
    n_checked: int
    accuracy: float | None
    disagreements: pd.DataFrame

    @classmethod
    def of(cls, given: pd.Series, cells: pd.DataFrame, known: Sequence[str]) -> "LabelCheck":
        predicted = cells["label"].astype(object)
        is_checked = given.isin(known).to_numpy()
        differs = is_checked & (given.to_numpy() != predicted.to_numpy())
        columns = {
            "given": given.to_numpy(),
            "predicted": predicted.to_numpy(),
            "confidence": cells["label_confidence"],
        }
        return cls(
            confusion=pd.crosstab(given.to_numpy(), predicted.to_numpy()).rename_axis(index="given", columns=None),
            n_checked=int(is_checked.sum()),
            accuracy=float(1 - differs.sum() / is_checked.sum()) if is_checked.any() else None,
            disagreements=pd.DataFrame(columns)[differs].sort_values("confidence", ascending=False).rename_axis("cell"),
        )
