"""Names for the classes that were found."""

import itertools
import string
from collections.abc import Sequence

from latentome.data.calls import UNASSIGNED
from latentome.errors import InputError, some

_LONGEST_JOINED = 24


def lettered(n_classes: int, first: Sequence[str] = ()) -> list[str]:
    """The `first` names, then A, B, C and so on, but for letters that are taken."""
    words = (
        "".join(letters)
        for size in itertools.count(1)
        for letters in itertools.product(string.ascii_uppercase, repeat=size)
    )
    return [*first, *itertools.islice((word for word in words if word not in first), n_classes - len(first))]


def joined(names: Sequence[str]) -> str:
    """The name of several classes together."""
    together = "+".join(names)
    return together if len(together) <= _LONGEST_JOINED else f"{names[0]} and {len(names) - 1} more"


def require_distinct(names: Sequence[str]) -> None:
    if bad := {name for name in names if names.count(name) > 1 or name.casefold() in ("", UNASSIGNED)}:
        raise InputError(
            f"Each class needs a name of its own, and not '{UNASSIGNED}'. Change {some(map(repr, sorted(bad)))}."
        )
