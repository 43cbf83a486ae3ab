"""What Latentome raises and warns."""

from collections.abc import Iterable
from numbers import Integral, Real


class InputError(ValueError):
    """A mistake that the user can mend. The message names the cause and the cure."""


class TrainingError(RuntimeError):
    """Training diverged, so there is no model."""


class DataWarning(UserWarning):
    """The work went on, but something in the data bears on how its result should be read."""


def some(names: Iterable[object], limit: int = 5) -> str:
    """The first few of `names`, for a message."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest or "none"


def counted(count: float, noun: str, plural: str | None = None) -> str:
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def require_choice(name: str, value: object, choices: Iterable[object]) -> None:
    allowed = list(choices)
    if value not in allowed:
        raise InputError(f"{name} must be one of {some(allowed, 20)}, not {value!r}.")


def require_count(name: str, value: object, minimum: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")


def require_between(name: str, value: object, low: float, high: float = float("inf")) -> None:
    """`low` is allowed and `high` is not."""
    if not isinstance(value, Real) or not low <= float(value) < high:
        upper = "" if high == float("inf") else f" and below {high:g}"
        raise InputError(f"{name} must be a number of at least {low:g}{upper}, not {value!r}.")
