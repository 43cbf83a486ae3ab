"""What a GEO series matrix says of its samples."""

import re

import pandas as pd

from latentome.errors import InputError
from latentome.io.text.layout import Layout
from latentome.io.text.numbers import is_missing
from latentome.io.text.rows import split
from latentome.io.text.tables import table_of

_DESCRIPTION = re.compile(r"!Sample_(title|source_name|characteristics)(?:_ch(\d))?")


def require_whole_series(layout: Layout) -> None:
    has_begun = any(line.startswith("!series_matrix_table_begin") for line in layout.comments)
    if has_begun and not any("!series_matrix_table_end" in line[:30] for _, line in layout.text.lines()):
        raise InputError(f"{layout.path} is cut short: it lacks its line !series_matrix_table_end. Download it again.")


def series_characteristics(layout: Layout) -> pd.DataFrame:
    """Titles, sources and "key: value" characteristics, by accession.

    On a two-channel array either channel may be the tumour. Where both state a key, the channel that describes the
    samples in more ways has the plain name, and the other's ends in its number.
    """
    lines = [split(line, "\t") for line in layout.comments if line.startswith("!Sample_")]
    accessions = next((values for name, *values in lines if name == "!Sample_geo_accession"), [])
    channels: dict[str, dict[str, dict[str, str]]] = {}
    for name, *values in lines:
        if (found := _DESCRIPTION.fullmatch(name)) is None:
            continue
        facts = channels.setdefault(found[2] or "1", {})
        for accession, value in zip(accessions, values, strict=False):
            # Keys are read from each value, because a sample that lacks one has the rest moved up.
            key, _, fact = value.partition(":") if found[1] == "characteristics" else (found[1], "", value)
            if not is_missing(fact.strip()):
                facts.setdefault(key.strip().lower(), {})[accession] = fact

    def variety(channel: str) -> int:
        return sum(len(set(facts.values())) for key, facts in channels[channel].items() if key != "title")

    columns: dict[str, dict[str, str]] = {}
    for channel in sorted(channels, key=variety, reverse=True):
        for key, by_sample in channels[channel].items():
            columns[f"{key}_ch{channel}" if key in columns else key] = by_sample
    return table_of(layout.path, pd.DataFrame(columns, list(dict.fromkeys(accessions)), dtype=object)).typed()
