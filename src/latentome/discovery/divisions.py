"""What a fit records of each division, and of the numbers of classes that it tried."""

from dataclasses import dataclass

import pandas as pd

# What supports a division.
GAP = "gap"
REPRODUCED = "reproduced"
CONVENTION = "convention"
UNCONFIRMED = "unconfirmed"
ANCHORS = "anchors"
UNTESTED = "untested"


@dataclass(frozen=True)
class Grounds:
    """`gap_p` and `distance` are as in `Separation`, and `stability` is the refits' mean adjusted Rand index."""

    support: str
    gap_p: float | None = None
    distance: float | None = None
    stability: float | None = None


@dataclass(frozen=True)
class Division:
    """Of the node `parent`, into `n_children` new nodes."""

    parent: int
    n_children: int
    grounds: Grounds


@dataclass(frozen=True)
class Trial:
    """One number of slices of the branch at `node`.

    `n_classes` is how many the model would have in all, and `n_separate` how many groups with gaps between them.
    """

    node: int
    n_slices: int
    n_classes: int
    n_separate: int
    stability: float
    penalty: float
    is_chosen: bool


@dataclass(frozen=True)
class Evidence:
    """`structure` is the distance of all the rows from one Gaussian, in standard deviations."""

    structure: float
    structure_p: float | None
    n_separate: int
    trials: list[Trial]

    def table(self, node_names: list[str]) -> pd.DataFrame:
        columns = {
            "stability": [trial.stability for trial in self.trials],
            "separate_groups": [trial.n_separate for trial in self.trials],
            "branch": [node_names[trial.node] for trial in self.trials],
            "slices": [trial.n_slices for trial in self.trials],
            "penalty": [trial.penalty for trial in self.trials],
            "chosen": [trial.is_chosen for trial in self.trials],
        }
        table = pd.DataFrame(columns, pd.Index([trial.n_classes for trial in self.trials], int, name="K"))
        table.attrs.update(structure=self.structure, structure_p=self.structure_p, separate_groups=self.n_separate)
        return table
