"""Which columns of a table are patients, and which are genes."""

import numpy as np
import pandas as pd
import pytest

import latentome as lt
from inputs import KNOWN, expression, saved
from latentome.data.scales import expression_scale

RNG = np.random.default_rng(1)
FACTS = {
    "position": RNG.integers(10**6, 10**8, 200),
    "seqnames": RNG.integers(1, 23, 200),
    "width": RNG.integers(400, 6000, 200),
    "direction": RNG.choice([-1, 1], 200),
    "NCBI": KNOWN.entrez[:200].astype(int).to_numpy(),
    "GC": RNG.uniform(0.3, 0.7, 200).round(3),
    "padj": RNG.random(200).round(4),
    "P99": RNG.integers(10**6, 10**8, 200),
}


@pytest.mark.parametrize("scale", ["counts", "log", "z"])
@pytest.mark.parametrize("names", [*([name] for name in FACTS), list(FACTS)], ids="+".join)
def test_facts_about_genes_are_no_patients(tmp_path, scale, names):
    values = expression(scale=scale)
    with pytest.warns(lt.DataWarning, match=f"left out {names[0]}"):
        cohort = lt.read_cohort(saved(tmp_path, values.assign(**{name: FACTS[name] for name in names})))
    pd.testing.assert_frame_equal(
        cohort.to_df(), values.T.astype(np.float32), check_names=False, check_index_type=False, check_column_type=False
    )


@pytest.mark.parametrize(
    "patients", [["P01"], ["count"], ["P01", "P02"], ["Adams", "Brown", "Clark", "Davis", "Evans"]]
)
def test_so_too_beside_few_patients(tmp_path, quiet, patients):
    values = expression(n_samples=len(patients), scale="counts").set_axis(patients, axis=1)
    table = values.assign(gene_start=FACTS["position"], gene_end=FACTS["position"] + 5000)
    assert list(lt.read_cohort(saved(tmp_path, table)).obs_names) == patients


def test_detection_p_values_and_a_mean_are_no_patients(tmp_path, quiet):
    values = expression(n_samples=6)
    p_values = (1 / (1 + 2 ** (values - 5))).add_suffix(".Detection Pval")
    for others in (p_values, p_values.set_axis(["Detection Pval"] * 6, axis=1), values.mean(axis=1).rename("average")):
        assert list(lt.read_cohort(saved(tmp_path, pd.concat([values, others], axis=1))).obs_names) == list(values)


def test_a_poor_or_foreign_sample_is_still_a_sample(tmp_path):
    values = expression(scale="counts")
    values["P01"] = RNG.binomial(values["P01"], 0.002)
    values["P02"] = RNG.permutation(values["P02"])
    values["control"] = RNG.poisson(values["P03"] * RNG.lognormal(0, 0.8, 200))
    assert list(lt.read_cohort(saved(tmp_path, values)).obs_names) == list(values)


def test_counts_beside_fpkm_are_refused_but_tumours_beside_normals_are_not(tmp_path):
    counts = expression(n_samples=4, scale="counts")
    with pytest.raises(lt.InputError, match=r"several kinds of value.*count, fpkm"):
        lt.read_cohort(saved(tmp_path, counts.add_suffix("_count").join((counts / 7.3).add_suffix("_fpkm"))))
    pairs = expression(n_samples=8).set_axis([f"{name}_{tissue}" for name in counts for tissue in "TN"], axis=1)
    assert lt.read_cohort(saved(tmp_path, pairs)).n_obs == 8


@pytest.mark.parametrize("scale", ["counts", "log"])
@pytest.mark.parametrize("genes_in", ["rows", "columns"])
@pytest.mark.parametrize("first", [True, False])
def test_age_and_survival_are_no_genes(tmp_path, scale, genes_in, first):
    values = expression(scale=scale).T
    facts = pd.DataFrame(
        {"AGE": range(40, 64), "os_days": range(100, 2500, 100), "purity": 0.5, "BMI": 25}, values.index
    )
    table = pd.concat([facts, values] if first else [values, facts], axis=1)
    with pytest.warns(lt.DataWarning, match="are no genes"):
        cohort = lt.read_cohort(saved(tmp_path, table.T if genes_in == "rows" else table))
    assert list(cohort.var_names) == list(values)
    np.testing.assert_array_equal(cohort.obs[list(facts)], facts)


def test_whole_numbers_among_logs_are_no_gene_whatever_their_name(tmp_path, quiet):
    table = expression().T
    table.insert(50, "ALTER", range(40, 64))
    table.insert(0, "subtype", ["a", "b"] * 12)
    table.insert(60, "NOVELGENE", RNG.normal(8, 1, 24))
    cohort = lt.read_cohort(saved(tmp_path, table))
    assert (list(cohort.obs), "NOVELGENE" in cohort.var_names) == (["subtype", "ALTER"], True)


def quantification(counts, tool):
    length = np.arange(len(counts)) * 10 + 500
    tpm = (counts / length) / (counts / length).sum() * 1e6
    columns = {
        "genes.results": {"length": length, "effective_length": length - 99.5, "expected_count": counts, "TPM": tpm},
        "quant.sf": {"Length": length, "EffectiveLength": length - 99.5, "TPM": tpm, "NumReads": counts},
        "abundance.tsv": {"length": length, "eff_length": length - 99.5, "est_counts": counts, "tpm": tpm},
        "ReadsPerGene.out.tab": {"both": counts, "forward": counts // 2, "reverse": counts // 3},
    }
    return pd.DataFrame(columns[tool]).rename_axis("gene_id").to_csv(sep="\t", header="Gene" not in tool)


@pytest.mark.parametrize(
    ("tool", "place"),
    [
        ("genes.results", "{}.genes.results"),
        ("genes.results", "{}.txt"),
        ("quant.sf", "{}/salmon/quant.sf"),
        ("abundance.tsv", "{}/abundance.tsv"),
        ("ReadsPerGene.out.tab", "{}_ReadsPerGene.out.tab"),
    ],
)
def test_one_patients_file_is_one_sample_and_a_folder_of_them_a_cohort(tmp_path, tool, place):
    counts = expression(n_samples=3, scale="counts")
    paths = [saved(tmp_path, quantification(counts[name], tool), place.format(name)) for name in counts]
    saved(tmp_path, "Made on Monday.", "README.txt")
    cohort = lt.read_cohort(tmp_path)
    assert (list(cohort.obs_names), list(cohort.var_names)) == (list(counts), list(counts.index))
    np.testing.assert_array_equal(cohort.X, counts.T)
    np.testing.assert_array_equal(lt.read_cohort(paths[1]).X, counts[["P02"]].T)
    paths[2].write_text("".join(paths[2].read_text().splitlines(keepends=True)[:-5]))
    with pytest.raises(lt.InputError, match="cut short"):
        lt.read_cohort(tmp_path)


def test_a_repeated_symbol_leaves_counts_counts(tmp_path):
    counts = expression(scale="counts")
    cohort = lt.read_cohort(saved(tmp_path, counts.rename({counts.index[9]: counts.index[0]})))
    assert expression_scale(cohort.X) == "counts"
    np.testing.assert_array_equal(cohort.X[:, 0], counts.iloc[0] + counts.iloc[9])
    np.testing.assert_array_equal(cohort.X[:, 9], counts.iloc[10])


def test_a_table_with_no_names_of_genes_is_refused(tmp_path):
    with pytest.raises(lt.InputError, match="no column of names"):
        lt.read_cohort(
            saved(tmp_path, expression().rename(columns="GSM1{}".format).to_csv(index=False).replace("GSM1P", "GSM1"))
        )
