"""The kinds of measurement that a cohort can hold, and where each is in an AnnData."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from latentome.data import scales
from latentome.data.columns import column_key
from latentome.data.keys import MODALITY
from latentome.data.nomenclature import approved_symbols, protein_coding_symbols
from latentome.data.rows import is_measured
from latentome.errors import InputError, some

_VALUES_EXAMINED = 1000
# Fewer values could look like those of another kind by chance.
_LEAST_TO_TELL = 500


@dataclass(frozen=True)
class Omic:
    """One kind of measurement.

    `accepts` says whether values can be of this kind, and `scale_of` on which of `scales.SCALES` they are. Its most
    variable features are used, `share` times as many as genes, if they vary in `least_patients`. Each is standardised.
    In expression, a patient's overall level is technical and is removed; in the other kinds it is biology. If it
    `shows_sex`, the sex chromosomes are left out.
    """

    name: str
    other_names: tuple[str, ...]
    title: str
    features: str
    expected: str
    accepts: Callable[[np.ndarray], bool]
    scale_of: Callable[[np.ndarray], str]
    is_expression: bool = False
    is_alteration: bool = False
    shows_sex: bool = True
    share: float = 1.0
    least_patients: int = 1
    least_features: int = 10
    # Sets a feature's name apart from the same gene's in another omic.
    prefix: str = ""


def _is_expression(values: np.ndarray) -> bool:
    return values.size < _LEAST_TO_TELL or not (scales.are_calls(values) or scales.are_beta_values(values))


def _is_methylation(values: np.ndarray) -> bool:
    is_fraction = scales.methylation_scale(values) == "beta"
    return (is_fraction or scales.are_m_values(values)) and not scales.are_calls(values)


def _is_copy_number(values: np.ndarray) -> bool:
    has_no_loss = len(values) >= 10 and not (values < 0).any()
    return scales.are_log_ratios(values) or (scales.are_calls(values) and not has_no_loss)


_EXPRESSION = "counts, TPM, logs or z-scores"
MRNA = Omic(
    name="mrna",
    other_names=("rna", "expression", "gene expression"),
    title="mRNA",
    features="genes",
    expected=_EXPRESSION,
    accepts=_is_expression,
    scale_of=scales.expression_scale,
    is_expression=True,
)
PROTEIN = Omic(
    name="protein",
    other_names=("proteins", "rppa"),
    title="protein",
    features="proteins",
    expected="intensities, logs or z-scores",
    accepts=_is_expression,
    scale_of=scales.expression_scale,
    is_expression=True,
    prefix="protein:",
)
METHYLATION = Omic(
    name="methylation",
    other_names=(),
    title="methylation",
    features="methylation sites",
    expected="beta values from 0 to 1, or M-values",
    accepts=_is_methylation,
    scale_of=scales.methylation_scale,
    prefix="methylation:",
)
MIRNA = Omic(
    name="mirna",
    other_names=("microrna",),
    title="miRNA",
    features="miRNAs",
    expected=_EXPRESSION,
    accepts=_is_expression,
    scale_of=scales.expression_scale,
    is_expression=True,
    share=0.1,
)
CNV = Omic(
    name="cnv",
    other_names=("cna", "copy number"),
    title="copy number",
    features="copy numbers",
    expected="calls from -2 to 2, or log ratios such as log2(copies / 2)",
    accepts=_is_copy_number,
    scale_of=scales.copy_number_scale,
    is_alteration=True,
    least_patients=3,
    least_features=2,
    prefix="cnv:",
)
MUTATIONS = Omic(
    name="mutations",
    other_names=("mutation", "maf"),
    title="mutations",
    features="mutated genes",
    expected="0 or 1 for each gene, or a MAF",
    accepts=scales.are_marks,
    scale_of=lambda _: "mutated",
    shows_sex=False,
    is_alteration=True,
    least_patients=3,
    least_features=2,
    prefix="mutations:",
)
# The first that most patients have leads a fit.
OMICS = {omic.name: omic for omic in (MRNA, PROTEIN, METHYLATION, MIRNA, CNV, MUTATIONS)}


def omic_named(name: object) -> Omic:
    for omic in OMICS.values():
        if column_key(name) in map(column_key, (omic.name, *omic.other_names)):
            return omic
    raise InputError(f"'{name}' is no kind of omic. The kinds are {some(OMICS, 10)}.")


def require_kind(omic: Omic, values: np.ndarray, columns: np.ndarray, all_names: pd.Index, source: object) -> None:
    """Refuse `columns` of the patients' `values`, or their names, if they are not those of `omic`."""
    step = 1 + len(columns) // _VALUES_EXAMINED
    examined = values[:, columns[::step]]
    examined = examined[is_measured(examined)]
    examined = examined[:: 1 + len(examined) // _VALUES_EXAMINED]
    names = list(all_names[::step])
    cure = f"Give it as its own kind, with --omic KIND=FILE (in Python, omics=). The kinds are {some(OMICS, 10)}."
    if (named := _named_otherwise(omic, names)) is not None:
        raise InputError(f"{source} is given as {omic.title}, but its features are {named} ({some(names, 3)}). {cure}")
    if examined.size and not omic.accepts(examined):
        fitting = [other.title for other in OMICS.values() if not other.is_expression and other.accepts(examined)]
        raise InputError(
            f"{source} is given as {omic.title}, which must be {omic.expected}. Its values run from "
            f"{np.nanmin(examined):.3g} to {np.nanmax(examined):.3g}, and look like "
            f"{' or '.join(fitting) or 'expression'}. {cure}"
        )


def _named_otherwise(omic: Omic, names: list[str]) -> str | None:
    """What most of the features are, if they cannot be those of `omic`."""

    def share(pattern: str) -> float:
        return float(np.mean([bool(re.match(pattern, name, re.IGNORECASE)) for name in names]))

    if omic is not METHYLATION and share(r"cg\d{8}") > 0.5:
        return "methylation probes"
    if omic not in (MIRNA, MRNA) and share(r"[a-z]{3}[-.](mir|let)") > 0.5:
        return "miRNAs"
    if omic is MIRNA and pd.Index(approved_symbols(names, names)).isin(protein_coding_symbols()).mean() > 0.5:
        return "protein-coding genes"
    return None


def values_of(cohort: AnnData) -> np.ndarray:
    if not isinstance(cohort, AnnData) or cohort.X is None or not cohort.n_obs:
        raise InputError("A cohort must be an AnnData of patients x features. Read it with read_cohort.")
    values = np.asarray(cohort.X.toarray() if sparse.issparse(cohort.X) else cohort.X, np.float32)
    if np.isinf(values).any():
        raise InputError("The cohort holds infinite values, as the log of zero gives. Use log(x + 1), or NaN.")
    if not cohort.var_names.is_unique:
        raise InputError(
            f"The cohort repeats the genes {some(cohort.var_names[cohort.var_names.duplicated()])}. Merge them."
        )
    return values


def columns_by_omic(cohort: AnnData) -> dict[Omic, np.ndarray]:
    """In the order of `OMICS`. Without var["modality"], all features are mRNA."""
    if MODALITY not in cohort.var:
        return {MRNA: np.arange(cohort.n_vars)}
    codes, names = pd.factorize(cohort.var[MODALITY], use_na_sentinel=False)
    kinds = np.array([omic_named(name).name for name in names])[codes]
    return {omic: np.flatnonzero(kinds == name) for name, omic in OMICS.items() if name in kinds}


def var_of(cohort: AnnData, omic: Omic, columns: np.ndarray) -> pd.DataFrame:
    """Those rows of `var`, under the names that their own table gave them."""
    var = cohort.var.iloc[columns]
    return var.set_axis(var.index.str.removeprefix(omic.prefix)) if omic.prefix else var


def have_omic(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For each patient: whether any of an omic's `columns` has a value."""
    has_any = ~np.isnan(values[:, columns[:: 1 + len(columns) // _VALUES_EXAMINED]]).all(axis=1)
    for row in np.flatnonzero(~has_any):
        has_any[row] = not np.isnan(values[row, columns]).all()
    return has_any
