"""Expression and clinical tables, however they were saved."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import latentome as lt
from inputs import saved
from latentome.data.outcomes.find import find_outcome
from latentome.io.text import body as table_body
from latentome.io.write.tables import write_csv

GENES = ["TP53", "EGFR", "ESR1", "HLA-DRA", "KRT5", "ZNF703"]
SAMPLES = ["Müller-1", "007", "P3", "P4"]
VALUES = pd.DataFrame(np.random.default_rng(0).lognormal(3, 2, (6, 4)).round(2), pd.Index(GENES, name="gene"), SAMPLES)


@given(
    values=st.lists(st.integers(-(10**6), 10**7), min_size=23, max_size=23),
    form=st.sampled_from([(",", "."), ("\t", "."), (";", ","), (";", "."), ("\t", ",")]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Expression of our cohort\n\n", "# exported on Monday\n"]),
    transposed=st.booleans(),
    gap=st.booleans(),
)
def test_any_way_of_saving_gives_the_same_values(tmp_path, values, form, line_end, encoding, title, transposed, gap):
    table = pd.DataFrame(np.reshape([125, *values], (6, 4)) / 100, GENES, SAMPLES)
    lines = (table.T if transposed else table).to_csv(sep=form[0], decimal=form[1]).splitlines()
    text = title + "\n".join([*lines[:3], *[""] * gap, *lines[3:]]) + "\n"
    cohort = lt.read_cohort(saved(tmp_path, text.replace("\n", line_end), encoding=encoding))
    pd.testing.assert_frame_equal(cohort.to_df(), table.T.astype(np.float32))


@given(st.binary(max_size=200))
def test_random_bytes_are_refused_by_name(tmp_path, quiet, content):
    (tmp_path / "junk.csv").write_bytes(content)
    with pytest.raises(lt.InputError, match=r"junk\.csv"):
        lt.read_cohort(tmp_path / "junk.csv")


def test_r_excel_gct_gzip_and_geo(tmp_path, monkeypatch):
    monkeypatch.setattr(table_body, "_CHARACTERS_AT_ONCE", 40)
    body = VALUES.to_csv(sep="\t", header=False)
    VALUES.to_excel(tmp_path / "a.xlsx")
    (tmp_path / "a.tsv.gz").write_bytes(gzip.compress(VALUES.to_csv(sep="\t").encode()))
    saved(tmp_path, VALUES.to_csv(sep=" ", quoting=2, index_label=False), "r.txt")
    saved(
        tmp_path,
        "#1.2\n6\t4\n"
        + VALUES.assign(Description="na")[["Description", *SAMPLES]].rename_axis("Name").to_csv(sep="\t"),
        "a.gct",
    )
    names = "\t".join(SAMPLES)
    above = f"!Sample_geo_accession\t{names}\n!Sample_characteristics_ch1\t" + "\t".join(
        ["tissue: tumor"] * 3 + ["tissue: normal"]
    )
    saved(
        tmp_path, f"{above}\n!series_matrix_table_begin\nID_REF\t{names}\n{body}!series_matrix_table_end\n", "geo.txt"
    )
    for name in ("a.xlsx", "a.tsv.gz", "r.txt", "a.gct", "geo.txt"):
        np.testing.assert_allclose(
            lt.read_cohort(tmp_path / name).to_df().loc[SAMPLES, GENES], VALUES.T, rtol=1e-6, err_msg=name
        )
    assert list(lt.read_cohort(tmp_path / "geo.txt", keep={"Tissue": "Tumor"}).obs_names) == SAMPLES[:3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("gene,a,b\n", "no rows"),
        ("gene,a,b\nTP53,1,2\nEGFR,oops,3\nMYC,1,1\n", "'oops' .row EGFR, column a."),
        ("gene,a,b\nTP53,1,-inf\nEGFR,2,3\n", "inf"),
        ('gene,a,b\nTP53,"1,234",2\nEGFR,2,3\n', "decimal mark or a thousands mark"),
        ("gene,a,a\nTP53,1,2\nEGFR,2,3\n", "more than one sample named a"),
        ("TP53,1.5,2\nEGFR,2,3\n", "no header"),
        (",u,v\nx,1,2\ny,2,3\n", "--genes-in"),
    ],
)
def test_a_bad_table_gets_its_cause(tmp_path, text, cause):
    with pytest.raises(lt.InputError, match=cause):
        lt.read_cohort(saved(tmp_path, text))


def test_dates_among_the_genes_are_reported(tmp_path):
    with pytest.warns(lt.DataWarning, match="dates .2-Sep"):
        lt.read_cohort(saved(tmp_path, VALUES.rename({"KRT5": "2-Sep"}).to_csv()))


def test_probes_of_one_gene_are_averaged_and_ambiguous_ones_dropped(tmp_path):
    probes = saved(tmp_path, "ID_REF,a,b\n1_at,1,2\n2_at,3,6\n3_at,5,5\n4_at,7,8\n")
    platform = saved(
        tmp_path,
        "#ID = probe\nID\tTitle\tGene Symbol\n1_at\tx\tTP53\n2_at\tx\tTP53\n3_at\tx\tA /// B\n4_at\tx\tMYC\n",
        "gpl.txt",
    )
    assert lt.read_cohort(probes, gene_map=platform).to_df().to_dict("list") == {"TP53": [2, 4], "MYC": [7, 8]}


def test_tcga_barcodes_join_at_any_length(tmp_path):
    names = ["TCGA.AA.0001.01B.11R", "TCGA.AA.0001.01A.11R", "TCGA.AA.0001.11A.11R", "TCGA.AA.0002.01A.11R"]
    mrna = saved(tmp_path, VALUES.set_axis(names, axis=1).to_csv())
    mirna = saved(tmp_path, "mirna,TCGA-AA-0002-01,TCGA-AA-0009-01\nhsa-mir-21,5,6\nhsa-mir-22,7,8\n", "mirna.csv")
    clinical = saved(tmp_path, "age,bcr_patient_barcode\n50,tcga-aa-0002\n60,TCGA-AA-0001\n", "clinical.csv")
    with pytest.warns(lt.DataWarning, match="left out 1"):
        cohort = lt.read_cohort(mrna, mirna, clinical)
    assert cohort.obs.age.to_dict() == {names[1]: 60, names[3]: 50}
    np.testing.assert_array_equal(cohort[:, "hsa-mir-21"].X.ravel(), [np.nan, 5])


def test_a_gdc_folder_and_one_file_of_it(tmp_path, quiet):
    for number in (1, 2):
        (tmp_path / f"id{number}").mkdir()
        text = (
            "# "
            f"gene-model\ngene_id\tgene_name\tunstranded\ttpm_unstranded\nN_unmapped\t\t999\t\nENSG00000141510.1\tTP53\t{number}\t0.5\n"
        )
        file = saved(tmp_path, text, f"id{number}/f{number}.rna_seq.augmented_star_gene_counts.tsv")
    rows = "".join(f"f{number}.rna_seq.augmented_star_gene_counts.tsv\tS{number}\tPrimary Tumor\n" for number in (2, 1))
    saved(tmp_path, f"File Name\tSample ID\tSample Type\n{rows}", "gdc_sample_sheet.tsv")
    assert lt.read_cohort(tmp_path).to_df().to_dict() == {"TP53": {"S1": 1, "S2": 2}}
    assert lt.read_cohort(file).to_df().to_dict() == {"TP53": {"f2": 2}}


def clinical_of(tmp_path, header, *rows):
    lines = [f"sample,{header}", *(f"{sample},{row}" for sample, row in zip(SAMPLES, rows, strict=True))]
    return lt.read_cohort(
        saved(tmp_path, VALUES.to_csv()), clinical=saved(tmp_path, "\n".join(lines), "clinical.csv")
    ).obs


@pytest.mark.parametrize(
    "table",
    [
        ("OS_MONTHS,OS_STATUS", "5,1:DECEASED", "9,0:LIVING", "7,1:DECEASED", "[Not Available],0:LIVING"),
        ("OS.time,OS", "5,1", "9,0", "7,1", "NA,0"),
        ("vital_status,days_to_death,days_to_last_follow_up", "Dead,5,2", "Alive,'--,9", "dead,7,", "Alive,,"),
    ],
    ids=lambda table: table[0],
)
def test_survival_is_found_under_its_usual_names(tmp_path, table):
    outcome = find_outcome(clinical_of(tmp_path, *table))
    np.testing.assert_array_equal([outcome.time, outcome.event], [[5, 9, 7, np.nan], [1, 0, 1, np.nan]])


@pytest.mark.parametrize(
    ("column", "codes", "cure"), [("status", "2121", "status=2"), ("censored", "0101", "censored=0")]
)
def test_doubtful_codings_are_refused_until_explained(tmp_path, column, codes, cure):
    obs = clinical_of(tmp_path, f"time,{column}", *(f"{time},{code}" for time, code in enumerate(codes, 1)))
    with pytest.raises(lt.InputError, match=cure):
        find_outcome(obs)
    assert list(find_outcome(obs, event=cure).event) == [1, 0, 1, 0]


def test_a_label_typed_in_another_case_is_the_same_label(tmp_path):
    assert list(clinical_of(tmp_path, "subtype", "Basal", "basal ", "Basal", "LumA").subtype) == ["Basal"] * 3 + [
        "LumA"
    ]


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_csv(pd.DataFrame({"=x": ["@y"], "n": [-1.5]}, ["+z"]), tmp_path / "a.csv", index_label="id")
    assert (tmp_path / "a.csv").read_text().split() == ["id,'=x,n", "'+z,'@y,-1.5"]


def test_a_table_of_floats_is_written_as_pandas_writes_it(tmp_path):
    names = ["plain", 'a "quoted", name', "two\nlines", "nan", "=sum", "", None, "é"]
    numbers = np.random.default_rng(0).normal(size=(8, 3)) * [1e-9, 1, 1e9]
    numbers[:3] = [[np.nan, np.nan, 0], [np.inf, -np.inf, np.nan], [1, 100000, 1234567]]
    table = pd.DataFrame(numbers, names, ["a,b", "banana", "c"]).astype({"c": np.float32})
    write_csv(table, tmp_path / "a.csv", index_label="cell")
    table.rename({"=sum": "'=sum"}).to_csv(tmp_path / "b.csv", index_label="cell", float_format="%.6g")
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
