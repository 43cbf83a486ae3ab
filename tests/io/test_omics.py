import gzip

import numpy as np
import pandas as pd
import pytest

import latentome as lt
from inputs import KNOWN, read_omics, saved, several_omics

TABLES, _ = several_omics(n_patients=40)
M_VALUES = np.log2(TABLES["methylation"] / (1 - TABLES["methylation"])).iloc[:200].set_axis(KNOWN.symbol[:200])
HEADER = "Hugo_Symbol\tEntrez_Gene_Id\tVariant_Classification\tTumor_Sample_Barcode\tMutation_Status\n"


def block(cohort, kind):
    table = cohort[:, cohort.var.modality == kind].to_df().T
    return table.set_axis(table.index.str.removeprefix(f"{kind}:"))


def test_each_omic_keeps_its_values_in_any_order_of_patients_and_tables(tmp_path):
    shuffled = {kind: table.sample(frac=1, axis=1, random_state=len(kind)) for kind, table in reversed(TABLES.items())}
    cohort = read_omics(tmp_path, shuffled)
    assert list(cohort.var.modality.unique()) == ["mrna", "methylation", "cnv", "mutations"]
    for kind, table in TABLES.items():
        np.testing.assert_allclose(block(cohort, kind).loc[table.index, table.columns], table, rtol=1e-6)


def test_the_cohort_has_the_patients_of_every_omic(tmp_path):
    tables = {"mrna": TABLES["mrna"].iloc[:, :30], "methylation": TABLES["methylation"].iloc[:, 10:]}
    clinical = saved(tmp_path, pd.DataFrame({"age": range(40)}, TABLES["mrna"].columns).rename_axis("sample"), "c.csv")
    cohort = read_omics(tmp_path, tables, clinical=clinical)
    assert list(cohort.obs.age) == list(range(40))
    assert list(block(cohort, "mrna").isna().all()) == [False] * 30 + [True] * 10
    assert list(block(cohort, "methylation").isna().all()) == [True] * 10 + [False] * 30


def test_tables_with_no_patient_in_common_are_refused(tmp_path):
    with pytest.raises(lt.InputError, match="none of the samples"):
        read_omics(tmp_path, {"mrna": TABLES["mrna"], "cnv": TABLES["cnv"].add_prefix("other", axis=1)})


@pytest.mark.parametrize(
    ("kind", "table", "cause"),
    [
        ("mirna", TABLES["methylation"], "methylation probes"),
        ("mirna", M_VALUES.set_axis(KNOWN.symbol[KNOWN.protein_coding.notna()].tolist()[:100] * 2), "protein-coding"),
        ("mrna", TABLES["mutations"], "look like mutations"),
        ("mrna", TABLES["cnv"], "look like copy number"),
        ("protein", TABLES["methylation"].iloc[:200].set_axis(KNOWN.symbol[:200]), "look like methylation"),
        ("methylation", TABLES["mrna"], "look like expression"),
        ("methylation", 100 * TABLES["methylation"], "beta values from 0 to 1"),
        ("methylation", TABLES["mutations"], "look like mutations"),
        ("cnv", TABLES["cnv"] + 2, r"log2\(copies / 2\)"),
        ("cnv", TABLES["mutations"], "look like mutations"),
        ("cnv", M_VALUES, "look like methylation"),
        ("mutations", TABLES["cnv"], "look like copy number"),
        ("metabolites", TABLES["mrna"], "no kind of omic"),
    ],
)
def test_values_of_another_kind_are_refused(tmp_path, kind, table, cause):
    with pytest.raises(lt.InputError, match=cause):
        read_omics(tmp_path, {kind: table})


def test_expression_that_was_rescaled_to_fractions_is_no_methylation(tmp_path):
    table = TABLES["mrna"].T
    assert read_omics(tmp_path, {"mrna": ((table - table.min()) / (table.max() - table.min())).T}).n_vars == 200


def test_two_tables_of_one_kind_are_refused(tmp_path, latentome, capsys):
    first, second = (saved(tmp_path, TABLES["mrna"], name) for name in ("a.csv", "b.csv"))
    with pytest.raises(lt.InputError, match=r"Both .*a.csv and .*b.csv"):
        lt.read_cohort(first, omics={"mRNA": second})
    for options in (["--mirna", first, "--mirna", second], ["--omic", f"cnv={first}", "--omic", f"cnv={second}"]):
        assert latentome("tumors", "fit", first, *options, "-o", tmp_path / "out") != 0
        assert "one table of each kind" in " ".join(capsys.readouterr().err.split())


def test_repeated_genes_stay_calls(tmp_path):
    table = TABLES["cnv"].rename(index={KNOWN.symbol.iloc[21]: KNOWN.symbol.iloc[20]})
    table.iloc[20:22, :3] = [[1, -2, 0], [0, 1, 0]]
    assert list(block(read_omics(tmp_path, {"cnv": table}), "cnv").iloc[20, :3]) == [1, -2, 0]


def test_gistics_columns_of_facts_are_no_patients(tmp_path):
    table = TABLES["cnv"].rename_axis("Gene Symbol")
    table.insert(0, "Cytoband", "1p36.33")
    table.insert(0, "Locus ID", KNOWN.entrez[:40].to_numpy())
    assert list(read_omics(tmp_path, {"cnv": table}).obs_names) == list(TABLES["cnv"].columns)


def test_a_maf_gives_the_somatic_mutations_that_change_a_protein(tmp_path):
    rows = [
        "TP53\t7157\tMissense_Mutation\tP001\tSomatic",
        "TP53\t7157\tNonsense_Mutation\tP001\tSomatic",
        "KRAS\t3845\tFrame_Shift_Del\tP002\t",
        "TP53\t7157\tSilent\tP003\tSomatic",
        "BRCA1\t672\tFrame_Shift_Ins\tP003\tGermline",
        "KRAS\t3845\t3'UTR\tP001\tSomatic",
        "Unknown\t0\tIGR\tP002\tSomatic",
    ]
    maf = saved(tmp_path, "#version 2.4\n#sequenced_samples: P001 P004\n" + HEADER + "\n".join(rows) + "\n", "data.txt")
    mrna = saved(tmp_path, TABLES["mrna"].iloc[:, :5])
    found = block(lt.read_cohort(mrna, omics={"mutations": maf}), "mutations")
    assert list(found.index) == ["KRAS", "TP53"]
    np.testing.assert_array_equal(found, [[0, 1, 0, 0, np.nan], [1, 0, 0, 0, np.nan]])
    with pytest.raises(lt.InputError, match="is a MAF"):
        lt.read_cohort(maf)


def test_a_gdc_folder_of_mafs_and_beta_values(tmp_path):
    sheet = ["File Name\tSample ID\tSample Type"]
    for number, gene in enumerate(["TP53", None, "KRAS"]):
        patient = f"TCGA-AA-000{number}"
        row = f"{gene}\t1\tMissense_Mutation\t{patient}-01A-11D-A10Y-09\tSomatic\n" if gene else ""
        maf = tmp_path / f"{number}.wxs.aliquot_ensemble_masked.maf.gz"
        maf.write_bytes(gzip.compress(f"#version gdc-1.0.0\n#annotation.spec gdc-2.0.0\n{HEADER}{row}".encode()))
        betas = f"cg00000029\tNA\ncg00000108\t0.{number + 1}\ncg00000109\t0.9\n"
        name = saved(tmp_path, betas, f"{number}.methylation_array.sesame.level3betas.txt").name
        sheet.append(f"{maf.name}\t{patient}-10A, {patient}-01A\tBlood Derived Normal, Primary Tumor")
        sheet.append(f"{name}\t{patient}-01A\tPrimary Tumor")
    saved(tmp_path, "\n".join(sheet) + "\n", "gdc_sample_sheet.tsv")
    cohort = lt.read_cohort(omics={"mutations": tmp_path, "methylation": tmp_path})
    np.testing.assert_array_equal(block(cohort, "mutations"), [[0, 0, 1], [1, 0, 0]])
    np.testing.assert_allclose(block(cohort, "methylation").loc["cg00000108"], [0.1, 0.2, 0.3])
