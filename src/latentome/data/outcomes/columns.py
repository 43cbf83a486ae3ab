"""What the name of a clinical column says about an outcome."""

import re
from collections.abc import Iterable

import pandas as pd

from latentome.data.columns import column_key, first_column, words_of
from latentome.data.outcomes.dates import holds_dates

UNITS = ("days", "weeks", "months", "years")
ENDPOINTS = {
    "os": "overall survival",
    "pfs": "progression free survival",
    "pfi": "progression free interval",
    "dfs": "disease free survival",
    "dfi": "disease free interval",
    "dss": "disease specific survival",
    "rfs": "relapse free survival",
}

# As in Xena's OS.time. So many weeks would be 29 years, so longer follow-up is in days.
_LONGEST_IN_OTHER_UNITS = 1500
_ANY_SURVIVAL_TIME = ("survival_time", *(f"survival_{unit}" for unit in UNITS), "futime", "time_to_event", "time")
_ANY_SURVIVAL_STATUS = ("vital_status", "survival_status", "fustat", "death", "dead", "deceased", "alive", "event")
# The GDC's names, which may begin with their table's: demographic.days_to_death.
_DAYS_TO_DEATH = re.compile(r"daystodeath|deathdaysto")
_DAYS_TO_CONTACT = re.compile(r"days(to)?(last)?(followup|contact|knownalive)|lastcontactdaysto")
_DATES = {
    "diagnosis": re.compile(r"((initial|first|primary) )?(pathologic )?(diagnosis|dx)"),
    "death": re.compile(r"death|died"),
    "last contact": re.compile(r"(last )?(follow ?up|fu)|last (contact|visit|seen|known alive|news)( alive)?"),
}


def time_columns(obs: pd.DataFrame, endpoint: str) -> list[str]:
    """The columns that are named as the endpoint's time, best first."""
    stems = _stems(endpoint)
    endings = [f"{middle}{unit}" for middle in ("", "time") for unit in (*UNITS, "")]
    names = [stem + ending for ending in endings if ending for stem in stems]
    # A column called OS holds the event in some tables and the time in others.
    found = _named(obs, names) + [name for name in _named(obs, stems) if obs[name].nunique() > 2]
    if not found and endpoint == "os":
        return _named(obs, _ANY_SURVIVAL_TIME)[:1]
    return found


def status_columns(obs: pd.DataFrame, endpoint: str, time_column: str | None) -> list[str]:
    """The columns that are named as the endpoint's status, best first."""
    stems = _stems(endpoint)
    found = _named(obs, [stem + ending for ending in ("event", "status", "ind", "indicator") for stem in stems])
    found += [name for name in _named(obs, stems) if obs[name].nunique() <= 2]
    if endpoint != "os":
        return found
    # "Status" may be that of anything, so it counts only beside "time", as in R's survival package.
    beside_time = ["status"] if column_key(time_column) == "time" else []
    return found + _named(obs, [*_ANY_SURVIVAL_STATUS, *beside_time])


def endpoint_named_in(name: str) -> str | None:
    words = words_of(name)
    found = (short for short, long in ENDPOINTS.items() if short in words or column_key(long) in column_key(name))
    return next(found, None)


def days_to_death(obs: pd.DataFrame) -> list[str]:
    return [name for name in obs if _DAYS_TO_DEATH.fullmatch(_own_key(name))]


def is_last_contact(name: object) -> bool:
    return bool(_DAYS_TO_CONTACT.fullmatch(_own_key(name)))


def date_column(obs: pd.DataFrame, occasion: str) -> str | None:
    """The date of "diagnosis", "death" or "last contact"."""
    for name in obs:
        words = words_of(name)
        rest = " ".join(word for word in words if word not in ("date", "dt", "of"))
        if _DATES[occasion].fullmatch(rest) and ({"date", "dt"}.intersection(words) or holds_dates(obs[name])):
            return name
    return None


def version_of(name: str, source: str) -> str:
    """The name under which one table's values of a column are kept, where tables disagree on it."""
    return f"{name} [{source}]"


def versions_of(obs: pd.DataFrame, name: str) -> list[str]:
    pattern = re.compile(rf"{re.escape(name)} \[.*\]")
    versions = [column for column in obs if pattern.fullmatch(str(column))]
    return versions if len(versions) > 1 else []


def unit_of(obs: pd.DataFrame, time_column: str) -> str:
    stated = first_column(obs.columns, [f"{time_column} unit", f"{column_key(time_column).removesuffix('time')} unit"])
    clues = column_key(time_column) + (" ".join(map(str, obs[stated].dropna().unique())).lower() if stated else "")
    is_long = pd.to_numeric(obs[time_column].astype(object), errors="coerce").max() > _LONGEST_IN_OTHER_UNITS
    return next((unit for unit in UNITS if unit[:-1] in clues), "days" if is_long else "unit not stated")


def _stems(endpoint: str) -> list[str]:
    return list(dict.fromkeys([endpoint, ENDPOINTS.get(endpoint, endpoint)]))


def _named(obs: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """The columns that hold anything and go by one of `names`, in the order of those."""
    keys = dict.fromkeys(column_key(name) for name in names)
    found = [name for key in keys for name in sorted(obs, key=str) if _own_key(name) == key]
    return [name for name in found if obs[name].count() or versions_of(obs, name)]


def _own_key(name: object) -> str:
    return column_key(re.sub(r"^(demographic|diagnoses|follow_ups)\.", "", str(name)))
