"""Clinical categories in their own order, where they have one."""

import re

import pandas as pd

from latentome.data.columns import as_text, is_unknown

# Such as II, Stage IIIA, pT2b and G3. X is a stage that could not be assessed.
_STAGE = re.compile(r"(?P<word>stage|grade)?[ _]*(?P<letter>[cp]?[TNMG])?(?P<number>IV|I{1,3}|X|\d)([a-d]\d?)?", re.I)
_NUMBERS = {"I": 1, "II": 2, "III": 3, "IV": 4}


def as_levels(column: pd.Series) -> pd.Series:
    """As categories: `ordered` if they were, or are stages or grades, and otherwise by falling size.

    Substages join their stage, since each alone has few events.
    """
    text = as_text(column)
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        levels = as_text(column.cat.categories.to_series())
        return text.astype(pd.CategoricalDtype(levels[levels.isin(text)].unique(), ordered=True))
    values = text.value_counts().index
    stages = {value: found for value in values if (found := _STAGE.fullmatch(value))}
    is_called_so = bool(re.search("stage|grade", str(column.name), re.IGNORECASE))
    is_written_so = all(found["word"] or found["number"].isalpha() for found in stages.values())
    if len(stages) < 2 or not (is_called_so or is_written_so) or not all(map(is_unknown, set(values) - set(stages))):
        return text.astype(pd.CategoricalDtype(values))

    number_of = {value: _number(found["number"]) for value, found in stages.items() if found["number"].upper() != "X"}
    # Under the commonest spelling of each.
    names = {number: value[: stages[value].end("number")] for value, number in reversed(number_of.items())}
    levels = pd.CategoricalDtype([names[number] for number in sorted(names)], ordered=True)
    return text.map(number_of).map(names).astype(levels)


def _number(numeral: str) -> int:
    return int(numeral) if numeral.isdigit() else _NUMBERS[numeral.upper()]
