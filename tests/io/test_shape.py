"""Rows with too many or too few fields, files that are cut short, and text that is legal but unusual."""

import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import latentome as lt
from inputs import clinical_table, expression, saved
from latentome.io import files
from latentome.io.text import workbooks

TABLE = expression(n_genes=90, n_samples=5)
LINES = TABLE.to_csv(float_format="%.3f").splitlines()


@given(line=st.integers(2, 91), field=st.integers(1, 5), change=st.sampled_from(["stray", "lost", "trailing"]))
def test_a_ragged_row_is_refused_with_its_line_wherever_it_is(tmp_path, line, field, change):
    fields = LINES[line - 1].split(",")
    fields[field : field + 1] = {"stray": ["7", fields[field]], "lost": [], "trailing": [fields[field]]}[change]
    text = [*LINES[: line - 1], ",".join(fields) + "," * (change == "trailing"), *LINES[line:]]
    with pytest.raises(lt.InputError, match=rf"line {line} .*has {5 if change == 'lost' else 7} fields"):
        lt.read_cohort(saved(tmp_path, "\n".join(text) + "\n"))


def test_an_unquoted_comma_in_a_clinical_table_is_refused_on_its_own_line(tmp_path):
    text = 'sample,note,age\n\nP01,"two\nlines",50\nP02,T cell,51\nP03,Smith, J,52\nP04,B cell,53\nP05,x,54\n'
    with pytest.raises(lt.InputError, match="line 6 "):
        lt.read_cohort(saved(tmp_path, TABLE), clinical=saved(tmp_path, text, "clinical.csv"))


def test_a_header_that_lacks_its_last_name_is_not_taken_for_rs(tmp_path):
    with pytest.raises(lt.InputError, match="line 2 "):
        lt.read_cohort(saved(tmp_path, "\n".join([LINES[0].rpartition(",")[0], *LINES[1:]])))


@pytest.mark.parametrize("n_lost", range(1, len(LINES[-1])))
def test_a_table_cut_anywhere_in_its_last_row_is_refused(tmp_path, n_lost):
    with pytest.raises(lt.InputError, match="cut short"):
        lt.read_cohort(saved(tmp_path, "\n".join(LINES)[:-n_lost]))


def test_a_footnote_is_no_row(tmp_path):
    assert lt.read_cohort(saved(tmp_path, "\n".join([*LINES, "", "Source: our lab, 2020"]))).shape == (5, 90)


def test_a_whole_table_needs_no_last_line_break(tmp_path):
    assert lt.read_cohort(saved(tmp_path, "\n".join(LINES))).shape == (5, 90)


def test_a_file_shorter_than_it_says_is_refused(tmp_path):
    gct = TABLE.assign(Description="na")[["Description", *TABLE]].to_csv(sep="\t")
    geo = "!series_matrix_table_begin\n" + TABLE.to_csv(sep="\t")
    for text, cause in ((f"#1.2\n91\t5\n{gct}", "91 rows"), (f"#1.2\n90\t6\n{gct}", "6 samples"), (geo, "cut short")):
        with pytest.raises(lt.InputError, match=cause):
            lt.read_cohort(saved(tmp_path, text))
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress("\n".join(LINES).encode())[:-30])
    with pytest.raises(lt.InputError, match="cut short"):
        lt.read_cohort(tmp_path / "cut.csv.gz")


def test_quoted_line_breaks_are_legal_and_an_open_quote_is_not(tmp_path):
    notes = ["first\nsecond", 'a "quoted", word', "x", "\n\ny\nz", "x"]
    assert list(clinical_table(tmp_path, note=notes, age=range(5)).note) == [note.strip() for note in notes]
    text = 'sample,note\nP01,"open\nP02,x\nP03,"again\nP04,x\nP05,x\n'
    with pytest.raises(lt.InputError, match=r"[Ll]ine 2 .*quote"):
        lt.read_cohort(saved(tmp_path, TABLE), clinical=saved(tmp_path, text, "clinical.csv"))


@pytest.mark.parametrize("mark", ["#", "# ", "# made on Monday\n#"])
def test_a_header_may_start_with_a_hash(tmp_path, mark):
    clinical = pd.DataFrame({"sample": TABLE.columns, "subtype": list("ababa")}).to_csv(index=False)
    cohort = lt.read_cohort(saved(tmp_path, mark + TABLE.to_csv()), clinical=saved(tmp_path, mark + clinical, "c.csv"))
    np.testing.assert_allclose(cohort.to_df(), TABLE.T, rtol=1e-6)
    assert cohort.obs.subtype.to_dict() == dict(zip(TABLE.columns, "ababa", strict=True))


def test_cbioportals_comments_are_no_header(tmp_path):
    text = "#Patient\tAge\n#STRING\tNUMBER\n#1\t1\nPATIENT_ID\tAGE\n" + "".join(f"{name}\t50\n" for name in TABLE)
    assert list(lt.read_cohort(saved(tmp_path, TABLE), clinical=saved(tmp_path, text, "c.txt")).obs.AGE) == [50] * 5


@given(st.text(st.characters(categories=["Lu", "Ll", "Lo", "Sm", "Sc"], min_codepoint=0xA0), min_size=1, max_size=4))
def test_valid_utf8_is_never_misread(tmp_path, text):
    for label in (text, "CD8\N{GREEK SMALL LETTER ALPHA}", "≥65"):
        assert (
            "".join(files.read_lines(saved(tmp_path, f"sample,label\nP01,{label}\n"))) == f"sample,label\nP01,{label}\n"
        )


@pytest.mark.parametrize(("content", "limit"), [(b"x" * 99 + b"\n", "MAX_BYTES"), (b"0," * 50, "MAX_DENSE_VALUES")])
def test_a_file_that_unpacks_past_a_limit_is_refused_before_it_is_held(tmp_path, monkeypatch, content, limit):
    (tmp_path / "bomb.csv.gz").write_bytes(gzip.compress(content * 100_000))
    monkeypatch.setattr(files, limit, 4 * 10**6)
    monkeypatch.setattr(files, "EncodingDetector", None)
    with pytest.raises(lt.InputError, match="more than 4,000,000"):
        lt.read_cohort(tmp_path / "bomb.csv.gz")


def test_a_workbook_with_a_far_cell_is_read_and_one_past_the_limit_is_not(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    for row in [("sample", "age"), *((name, 50) for name in TABLE)]:
        book.active.append(row)
    book.active["XFD1048576"] = "stray"
    book.save(tmp_path / "far.xlsx")
    assert list(lt.read_cohort(saved(tmp_path, TABLE), clinical=tmp_path / "far.xlsx").obs.age) == [50] * 5
    with zipfile.ZipFile(tmp_path / "far.xlsx", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 2 * 10**6)
    monkeypatch.setattr(workbooks, "_MAX_XML_BYTES", 10**6)
    with pytest.raises(lt.InputError, match="most that Latentome reads"):
        lt.read_cohort(tmp_path / "far.xlsx")
