"""Numbers and lists as a reader would say them."""

from collections.abc import Iterable, Mapping

import numpy as np

from latentome.errors import some
from latentome.tumors.outlook import PER_YEAR


def listed(names: Iterable[object], limit: int = 12) -> str:
    """As in "A, B and C"."""
    texts = [str(name) for name in names]
    if not 1 < len(texts) <= limit:
        return some(texts, limit)
    return f"{', '.join(texts[:-1])} and {texts[-1]}"


def percent(share: float) -> str:
    """Never rounded to none or all."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.995 <= share < 1:
        return ">99%"
    return f"{share:.1%}" if 0 < share < 0.095 else f"{share:.0%}"


def shares_in_words(shares: Mapping[str, float]) -> str:
    return listed(f"{percent(share)} {name}" for name, share in shares.items())


def confidence_text(confidence: float) -> str:
    """No call is certain."""
    return percent(min(confidence, 0.999))


def p_text(p: float) -> str:
    return f"{p:.2g}" if p >= 1e-4 else "<\N{NO-BREAK SPACE}0.0001"


def p_in_words(p: float, *, is_bound: bool = False) -> str:
    """With its sign. A permutation test that no permutation matched can only give a bound, which is rounded up."""
    if not is_bound:
        return f"= {p_text(p)}".replace("= <", "<")
    step = 10 ** np.floor(np.log10(p))
    return f"< {np.format_float_positional(np.ceil(p / step - 1e-9) * step, 1, fractional=False, trim='-')}"


def time_text(time: float, unit: str) -> str:
    """In years, if the unit is known."""
    if unit not in PER_YEAR:
        return f"time {time:g}"
    years = f"{time / PER_YEAR[unit]:.{1 if time >= PER_YEAR[unit] else 2}f}".rstrip("0").rstrip(".")
    return "1 year" if years == "1" else f"{years} years"
