"""Finding an outcome among clinical columns, and checking it against the others."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from latentome.data.columns import as_text, column_key, is_unknown, require_column
from latentome.data.outcomes import columns
from latentome.data.outcomes.dates import holds_dates
from latentome.data.outcomes.status import Status, read_status, speaks_of_death, status_as_told, unclear
from latentome.data.outcomes.times import death_column, durations, two_times
from latentome.data.patients import patients_of
from latentome.errors import InputError, some
from latentome.progress import note, warn

# A few slips are usual in a clinical table. More than this, and one column means something else or is older.
_MOST_SLIPS = 0.05
_OF_THE_PATIENTS_LIFE = re.compile(r"vital|status|surviv|death|dead|died|alive|outcome")
_TO_GO_WITHOUT = "To go without survival, set --endpoint none."


@dataclass(frozen=True)
class Outcome:
    """`time` and `event` (1, or 0 if censored) by sample, both NaN where either is unknown."""

    endpoint: str
    unit: str
    time: pd.Series
    event: pd.Series


def find_outcome(
    obs: pd.DataFrame,
    *,
    endpoint: str | None = None,
    time: str | None = None,
    event: str | None = None,
    max_follow_up: float | None = None,
) -> Outcome | None:
    """Overall survival, or `endpoint`, under its usual names; None if nothing was asked for and nothing is there.

    `event` is "COLUMN", or "COLUMN=VALUE" to say which value marks an event. Follow-up is censored at
    `max_follow_up`, in the table's own unit.
    """
    event_name, event_value = (event, "") if event is None or event in obs else event.partition("=")[::2]
    time_column = require_column(obs, time, "follow-up time") if time else None
    event_column = require_column(obs, event_name, "events") if event_name else None
    # None if columns were named and nothing says what they are of.
    stated = endpoint.lower() if endpoint else _endpoint_of(event_column, time_column)
    short = stated or "os"

    time_columns = [time_column] if time_column else columns.time_columns(obs, short)
    spans = two_times(obs) if short == "os" and not time_columns else None
    status_columns = columns.status_columns(obs, short, next(iter(time_columns), None))
    if event_value and event_column:
        status: Status | None = status_as_told(obs[event_column], event_value)
    elif event_column or status_columns:
        chosen = event_column or status_columns[0]
        witnesses = _witnesses(obs, short, chosen, status_columns) if stated or not event_column else []
        status = _checked_status(obs, chosen, stated if event_column else short, witnesses, is_named=bool(event_column))
    else:
        status = _deaths_on_record(obs) if spans is not None and spans.contact.count() else None
    if status is None or not (time_columns or spans):
        is_asked = bool(endpoint or time or event or max_follow_up)
        _explain_absence(obs, has_time=bool(time_columns), has_status=status is not None, is_asked=is_asked)
        return None

    sources = time_columns[:1] if spans is None else spans.columns
    _require_undisputed(obs, [*sources, status.column])
    times = _checked_times(obs, time_columns) if spans is None else spans.until(status.events)
    unit = columns.unit_of(obs, sources[0]) if spans is None else "days"
    _require_no_bias(obs, times, status, sources)
    name = columns.ENDPOINTS.get(short, short) if stated else "survival"
    outcome = _censored(Outcome(name, unit, times, status.events), max_follow_up)
    note(
        f"Survival: time from {some(sources)} ({unit}), events from {status.column} ({status.coding} marks an event); "
        f"{int(outcome.event.sum()):,} events among {outcome.event.count():,} patients"
        + (f", censored at {max_follow_up:g}." if max_follow_up else ".")
    )
    if (patients := patients_of(obs)[outcome.event.notna().to_numpy()]).duplicated().any():
        warn(
            f"{patients.duplicated().sum():,} samples are further ones of the same patients, so the tests of survival "
            "count those patients more than once, and their p-values are too small."
        )
    return outcome


def _endpoint_of(event_column: str | None, time_column: str | None) -> str | None:
    given = [name for name in (event_column, time_column) if name]
    return next(filter(None, map(columns.endpoint_named_in, given)), None) if given else "os"


def _witnesses(obs: pd.DataFrame, endpoint: str, chosen: str, named: list[str]) -> list[Status]:
    """What other columns say of the same events, in words or under names that leave no doubt."""
    # A column called "event" may be of another endpoint.
    others = [name for name in named if column_key(name) not in ("event", "status")]
    if endpoint == "os":
        others += [name for name in obs if _could_tell_of_death(str(name)) and speaks_of_death(obs[name])]
    found = [read_status(obs[name], endpoint) for name in dict.fromkeys(others) if name != chosen]
    witnesses = [status for status in found if status is not None and status.is_stated]
    if endpoint == "os" and (recorded := _deaths_on_record(obs)) is not None:
        # A missing time of death does not say that the patient lives.
        witnesses.append(Status(recorded.column, recorded.events.where(recorded.events == 1), recorded.coding))
    if endpoint == "dss":
        # Nobody who is alive has died of the disease.
        for vital in _witnesses(obs, "os", chosen, columns.status_columns(obs, "os", None)):
            witnesses.append(Status(vital.column, vital.events.where(vital.events == 0), vital.coding))
    return witnesses


def _could_tell_of_death(name: str) -> bool:
    """Not a column of another endpoint, of survival at five years, or of one table's version."""
    is_other = columns.endpoint_named_in(name) not in (None, "os") or re.search(r"[\d\[]", name)
    return not is_other and bool(_OF_THE_PATIENTS_LIFE.search(column_key(name)))


def _deaths_on_record(obs: pd.DataFrame) -> Status | None:
    column = death_column(obs)
    if column is None:
        return None
    has_died = as_text(obs[column]).map(lambda text: isinstance(text, str) and not is_unknown(text))
    return Status(column, has_died.astype(float), "any value")


def _checked_status(
    obs: pd.DataFrame, column: str, endpoint: str | None, witnesses: list[Status], *, is_named: bool
) -> Status:
    """`is_named` if the user chose the column, which then outranks the others unless it reads as their opposite."""
    _require_undisputed(obs, [column])
    status = read_status(obs[column], endpoint)
    if status is None:
        raise unclear(obs[column])
    if not status.is_stated:
        status = _confirmed(status, witnesses) or _by_convention(status, obs[column], is_named=is_named)
    events = status.events
    for witness in witnesses:
        differs = (status.events - witness.events).abs()
        if differs.mean() > (0.5 if is_named else _MOST_SLIPS) and differs.sum() > 1:
            raise InputError(
                f"'{column}' and '{witness.column}' contradict each other on {int(differs.sum()):,} of "
                f"{differs.count():,} patients ({some(obs.index[differs == 1], 3)}). Correct them, or say which "
                f"column is right and which of its values is the event, as in --event '{column}=VALUE'."
            )
        if differs.sum():
            warn(
                f"'{column}' and '{witness.column}' contradict each other on {some(obs.index[differs == 1])}; "
                + (f"'{column}' was followed." if is_named else "they are left out of the survival analysis.")
            )
            events = events if is_named else events.mask(differs == 1)
    return Status(column, events, status.coding)


def _confirmed(status: Status, witnesses: list[Status]) -> Status | None:
    """`status` or its opposite, if another column bears one of them out."""
    for witness in witnesses:
        differs = (status.events - witness.events).abs()
        if differs.count() >= 3 and not _MOST_SLIPS < differs.mean() < 1 - _MOST_SLIPS:
            note(f"Which value of '{status.column}' marks an event was told from '{witness.column}'.")
            return status if differs.mean() < 0.5 else status.reversed()
    return None


def _by_convention(status: Status, column: pd.Series, *, is_named: bool) -> Status:
    """1 is the event in a column that the user gives as that of events, unless its name casts doubt on that."""
    if re.search("cens|surviv|vital|alive|living|free", column_key(column.name)):
        raise unclear(column)
    if is_named:
        return status
    if column_key(column.name) != "status" or status.coding not in ("1", "none"):
        raise unclear(column)
    warn("In 'status', 1 was taken for the event, as in R's survival package. If 0 is, set --event status=0.")
    return status


def _require_undisputed(obs: pd.DataFrame, used: list[str]) -> None:
    for name in used:
        if versions := columns.versions_of(obs, name):
            raise InputError(
                f"The clinical tables disagree on '{name}'. Leave one out, or choose a version with --time and "
                f"--event: {some(repr(version) for version in versions)}. {_TO_GO_WITHOUT}"
            )


def _checked_times(obs: pd.DataFrame, named: list[str]) -> pd.Series:
    """The first column's. Any others must say the same, in whatever unit and to the nearest of their own."""
    times = durations(obs[named[0]])
    for name in named[1:]:
        other = durations(obs[name])
        ratio = (times / other)[(times > 0) & (other > 0)].median()
        differs = (times - ratio * other).abs() > 0.05 * times + 1.5 * max(1, ratio)
        if differs.sum() > max(1, _MOST_SLIPS * (times + other).count()):
            raise InputError(
                f"'{named[0]}' and '{name}' contradict each other on {differs.sum():,} patients "
                f"({some(obs.index[differs], 3)}). Say which is right with --time."
            )
        if differs.any():
            warn(
                f"'{named[0]}' and '{name}' contradict each other on {some(obs.index[differs])}; they are left out of "
                "the survival analysis."
            )
            times = times.mask(differs)
    return times


def _require_no_bias(obs: pd.DataFrame, times: pd.Series, status: Status, sources: list[str]) -> None:
    """Leaving out patients is harmless only if who is left out does not depend on how they fared."""
    # A time of zero adds as little as none, and is often typed for it.
    lacking = {name: times[status.events == code].fillna(0) == 0 for name, code in (("censored", 0), ("event", 1))}
    fewer, more = sorted(lacking, key=lambda name: np.nan_to_num(lacking[name].mean()))
    table = [[int(missing.sum()), int((~missing).sum())] for missing in lacking.values()]
    gap = lacking[more].mean() - lacking[fewer].mean()
    if (gap == 1 and len(lacking[more]) > 1) or (gap > 0.15 and scipy.stats.fisher_exact(table).pvalue < 0.01):
        who = {"censored": "the living or censored", "event": "those with an event"}
        raise InputError(
            f"Survival cannot be analysed: {lacking[more].sum():,} of {len(lacking[more]):,} of {who[more]} have no "
            f"follow-up time in {some(sources)}, against {lacking[fewer].sum():,} of {len(lacking[fewer]):,} of "
            f"{who[fewer]}. Curves from the rest would be biased. Add their times; the GDC keeps them in "
            f"follow_up.tsv, which can be a second --clinical. {_TO_GO_WITHOUT}"
        )
    is_blank = times.notna() & obs[status.column].isna()
    if not len(lacking["censored"]) and is_blank.sum() > max(1, _MOST_SLIPS * times.count()):
        raise InputError(
            f"Survival cannot be analysed: '{status.column}' marks events, but is empty for the other "
            f"{is_blank.sum():,} patients with follow-up. Fill in whether they were censored. {_TO_GO_WITHOUT}"
        )


def _censored(outcome: Outcome, max_follow_up: float | None) -> Outcome:
    """Without the patients who lack a time or a status, and with none followed beyond `max_follow_up`."""
    times = outcome.time
    events = outcome.event
    if (times < 0).any():
        warn(f"Follow-up is negative for {some(times.index[times < 0])}; they are left out of the survival analysis.")
    known = (times >= 0) & events.notna()
    if max_follow_up is not None:
        if not max_follow_up > 0:
            raise InputError(f"The follow-up cut-off must be above zero, not {max_follow_up}.")
        events = events.mask(times > max_follow_up, 0.0)
        times = times.clip(upper=max_follow_up)
    return Outcome(outcome.endpoint, outcome.unit, times.where(known), events.where(known))


def _explain_absence(obs: pd.DataFrame, *, has_time: bool, has_status: bool, is_asked: bool) -> None:
    censoring = [column for column in obs if "cens" in column_key(column)]
    if has_time and censoring:
        raise InputError(
            f"'{censoring[0]}' is a censoring column, and tables differ on whether 1 in it means an event. "
            f"Say which value does, as in --event '{censoring[0]}=0'."
        )
    lacking = " or ".join(part for part, found in (("follow-up time", has_time), ("events", has_status)) if not found)
    message = f"Found no column of {lacking} among {some(obs.columns, 12)}. Name the columns with --time and --event."
    if not has_time and (dates := [name for name in obs if holds_dates(obs[name])]):
        message = (
            f"Found no column of follow-up time. {some(dates)} hold dates: to have the duration between them computed, "
            "call them date_of_diagnosis, date_of_death and date_of_last_contact."
        )
    if is_asked:
        raise InputError(message)
    if has_time or has_status:
        warn(message)
    elif len(obs.columns):
        note(message)


def require_outcome(
    clinical: pd.DataFrame, *, endpoint: str | None, time: str | None, event: str | None, max_follow_up: float | None
) -> Outcome:
    """Overall survival, unless another is named. A table without it is refused."""
    endpoint = endpoint or (None if time or event else "os")
    outcome = find_outcome(clinical, endpoint=endpoint, time=time, event=event, max_follow_up=max_follow_up)
    assert outcome is not None
    return outcome
