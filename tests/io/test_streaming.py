"""A table is read a block at a time, and where the blocks end changes nothing."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import latentome as lt
from latentome.io.text import body
from latentome.io.text.layout import find_layout
from latentome.io.text.matrices import read_grid
from latentome.threads import allowing_threads, in_parallel

VALUES = pd.DataFrame(
    np.random.default_rng(0).integers(1, 900, (300, 5)).astype(float),
    pd.Index([f"GENE{number}" for number in range(300)], name="gene"),
    [f"P0{number}" for number in range(5)],
)

pytestmark = pytest.mark.usefixtures("small_blocks")


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(body, "_CHARACTERS_AT_ONCE", 2**9)
    monkeypatch.setattr(body, "_CHARACTERS_TO_JUDGE_BY", 2**8)


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "table.txt").write_bytes(text.encode(encoding))
    return lt.read_cohort(tmp_path / "table.txt").to_df().T


def with_fields(separator, **fields):
    """The table in whole numbers, but for the first sample's field in the named rows."""
    table = VALUES.astype(int).astype(str)
    table.loc[list(fields), "P00"] = list(fields.values())
    return table.to_csv(sep=separator, lineterminator="\n")


@pytest.mark.parametrize("separator", ["\t", ";", ","])
@pytest.mark.parametrize(("doubtful", "telling"), [("1,234", "2,5"), ("1.234", "2.5")])
@pytest.mark.parametrize("rows", [("GENE3", "GENE290"), ("GENE290", "GENE3")])
def test_one_value_settles_the_decimal_mark_for_every_block(tmp_path, separator, doubtful, telling, rows):
    table = read(tmp_path, with_fields(separator, **dict(zip(rows, (doubtful, telling), strict=True))))
    np.testing.assert_allclose(table.loc[list(rows), "P00"], [1.234, 2.5])
    np.testing.assert_array_equal(table.iloc[:, 1:], VALUES.iloc[:, 1:])


def test_a_thousands_mark_is_known_by_a_value_in_another_block(tmp_path):
    assert read(tmp_path, with_fields("\t", GENE3="2.5", GENE290="1,234")).loc["GENE290", "P00"] == 1234


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"GENE3": "2.5", "GENE290": "2,5"}, r"'2,5' \(row GENE290, column P00\)"),
        ({"GENE290": "1,234"}, "decimal mark or a thousands mark"),
        ({"GENE290": "TRUE"}, r"'TRUE' \(row GENE290"),
        ({"GENE290": "1\x1f2"}, r"\(row GENE290"),
    ],
)
def test_a_fault_in_a_late_block_is_named(tmp_path, fields, message):
    with pytest.raises(lt.InputError, match=message):
        read(tmp_path, with_fields("\t", **fields))


@pytest.mark.parametrize("missing", ["", "NA", " ", "n/A"])
def test_a_missing_value_at_a_blocks_end_shifts_nothing(tmp_path, missing):
    table = VALUES.astype(str)
    table.iloc[1:, [0, -1]] = missing
    found = read(tmp_path, table.to_csv())
    assert found.iloc[1:, [0, -1]].isna().all(axis=None)
    np.testing.assert_array_equal(found.iloc[:, 1:-1], VALUES.iloc[:, 1:-1])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_a_letter_far_down_the_file_is_decoded(tmp_path, encoding):
    assert "GÈNE" in read(tmp_path, VALUES.rename({"GENE290": "GÈNE"}).to_csv(), encoding).index


@pytest.mark.parametrize("decimal", [".", ","])
def test_reading_needs_less_memory_than_the_text_has(tmp_path, monkeypatch, decimal):
    monkeypatch.setattr(body, "_CHARACTERS_AT_ONCE", 2**15)
    values = pd.DataFrame(np.random.default_rng(0).random((6000, 100))).add_prefix("P").add_prefix("GENE", axis=0)
    values.to_csv(tmp_path / "table.tsv", sep="\t", decimal=decimal)
    layout = find_layout(tmp_path / "table.tsv")
    tracemalloc.start()
    with allowing_threads(2):
        grid = read_grid(layout)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    np.testing.assert_allclose(grid.values, values, rtol=1e-6)
    assert peak < 0.8 * (tmp_path / "table.tsv").stat().st_size


@pytest.mark.parametrize("n_threads", [1, 3])
def test_work_in_parallel_keeps_its_order_and_takes_few_items_ahead(n_threads):
    items = iter(range(100))
    with allowing_threads(n_threads):
        results = in_parallel(lambda item: 10 // (7 - item), items)
        assert [next(results) for _ in range(7)] == [1, 1, 2, 2, 3, 5, 10]
        with pytest.raises(ZeroDivisionError):
            next(results)
    assert next(items) <= 8 + n_threads
