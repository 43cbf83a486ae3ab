"""Numbers as people type them: decimal commas, thousands marks, and the many words for "missing"."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from latentome.errors import InputError

# "None" and "unknown" are absent on purpose: in a clinical or label column they are answers.
MISSING = frozenset({
    "", "na", "n/a", "n.a.", "nan", "<na>", "null", "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "--", "'--",
    "[not available]", "[not applicable]", "[not evaluated]", "[unknown]", "[discrepancy]", "[pending]", "[completed]",
})  # fmt: skip

_EXPONENT = r"(?:[eE][-+]?\d+)?"
_WITH_POINT = rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:,\d{{3}})+)(?:\.\d*)?|\.\d+){_EXPONENT}"
_WITH_COMMA = rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:\.\d{{3}})+)(?:,\d*)?|,\d+){_EXPONENT}"
_NUMBER_IN_ANY_STYLE = re.compile(rf"[-+\N{{MINUS SIGN}}]?[\d.,\s']*\d\.?{_EXPONENT}")


def is_missing(text: str) -> bool:
    return text.casefold() in MISSING


def is_number(text: str) -> bool:
    """Whatever its decimal mark."""
    return bool(_NUMBER_IN_ANY_STYLE.fullmatch(unicodedata.normalize("NFKC", text)))


def to_numbers(texts: np.ndarray, mark: str) -> np.ndarray:
    """Floats in the shape of `texts`, NaN for what is no number with this decimal `mark`."""
    codes, words = _distinct_words(texts)
    if mark == ",":
        plain = words.where(words.str.fullmatch(_WITH_COMMA)).str.replace(".", "").str.replace(",", ".")
    else:
        plain = words.where(words.str.fullmatch(_WITH_POINT)).str.replace(",", "")
    # The code of a missing value is -1.
    return np.append(plain.astype(float), np.nan)[codes].reshape(texts.shape)


def usual_mark(separator: str) -> str:
    """The decimal mark that is at home in a file with this separator."""
    return "," if separator == ";" else "."


def decimal_mark(parts: Iterable[np.ndarray], *, source: Path, separator: str) -> str:
    """That of most values in the first of a table's `parts` that tells."""
    usual = usual_mark(separator)
    other = "." if usual == "," else ","
    doubtful: list[str] = []
    for texts in parts:
        _, words = _distinct_words(texts)
        with_point = words.str.fullmatch(_WITH_POINT).to_numpy(bool)
        with_comma = words.str.fullmatch(_WITH_COMMA).to_numpy(bool)
        if (with_point != with_comma).any():
            return "," if with_comma.sum() > with_point.sum() else "."
        # What is left reads both ways, as 1,234 does.
        doubtful = doubtful or [word for word in words[with_point] if other in word]
    if doubtful:
        raise InputError(
            f"In {source}, '{doubtful[0]}' may have a decimal mark or a thousands mark. "
            "Save the table without thousands marks."
        )
    return usual


def _distinct_words(texts: np.ndarray) -> tuple[np.ndarray, pd.Series]:
    """Each text's place among the distinct ones, and those with plain digits and signs."""
    codes, distinct = pd.factorize(texts.ravel())
    words = pd.Series([str(word) for word in distinct], dtype=object).str.normalize("NFKC").str.strip()
    return codes, words.str.replace("\N{MINUS SIGN}", "-").str.replace(r"(?<=\d)[ '](?=\d{3}\b)", "", regex=True)
