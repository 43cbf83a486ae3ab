"""Which of a cohort's omics a model is fitted on, and which of their features."""

import numpy as np
from anndata import AnnData

from latentome.data.genes import Genes
from latentome.data.omics import Omic, columns_by_omic, have_omic, omic_named, require_kind, values_of, var_of
from latentome.data.scales import SCALES
from latentome.errors import InputError, some
from latentome.progress import note, warn
from latentome.tumors.preparation.integration import share_with_another
from latentome.tumors.preparation.modality import Modality, values_for
from latentome.tumors.preparation.sex_genes import is_sex_gene
from latentome.tumors.settings import LEAST_PATIENTS, FitOptions

_LEAST_FEATURES_CHOSEN = 20


def chosen_modalities(cohort: AnnData, batches: np.ndarray, options: FitOptions) -> list[Modality]:
    """The first is the lead omic."""
    values = values_of(cohort)
    offered = offered_omics(cohort, options.omics)
    modalities: list[Modality] = []
    faults = []
    for omic, columns in offered.items():
        var = var_of(cohort, omic, columns)
        require_kind(omic, values, columns, var.index, f"The cohort's {omic.title}")
        if (n_patients := have_omic(values, columns).sum()) < LEAST_PATIENTS:
            faults.append(f"Only {n_patients} patients have {omic.title}; at least {LEAST_PATIENTS} are needed.")
            continue
        is_left_out = is_sex_gene(var) if omic.shows_sex and not options.keep_sex_genes else np.zeros(len(var), bool)
        if is_left_out.any():
            note(f"Left out {is_left_out.sum():,} sex-chromosome {omic.features} ({some(var.index[is_left_out], 3)}).")
        count = max(_LEAST_FEATURES_CHOSEN, int(omic.share * options.n_genes)) if modalities else options.n_genes
        genes = Genes.of(var).take(np.flatnonzero(~is_left_out))
        if (modality := Modality.fit(omic, values, columns[~is_left_out], genes, batches, count)) is None:
            faults.append(
                f"Too few {omic.title} features vary and are measured in most patients; at least "
                f"{omic.least_features} are needed. Check the table and its orientation."
            )
            continue
        note(
            f"The {omic.title} values were taken to be {SCALES[modality.scale.kind]}; {len(modality.genes):,} of "
            f"{len(var):,} features are used."
        )
        modalities.append(modality)
    if not modalities:
        raise InputError(" ".join(faults))
    for fault in faults:
        warn(f"{fault} That omic takes no part in the fit.")
    return _those_that_share(modalities, cohort, batches) if len(modalities) > 1 else modalities


def offered_omics(cohort: AnnData, wanted: list[str] | None) -> dict[Omic, np.ndarray]:
    """The columns of each. An omic that under half of the patients have comes last, and so does not lead."""
    columns = columns_by_omic(cohort)
    if wanted is not None:
        kinds = list(map(omic_named, wanted))
        if not kinds or not set(kinds) <= set(columns):
            present = some((omic.name for omic in columns), 10)
            raise InputError(f"The omics to fit ({some(wanted, 10)}) must be among the cohort's: {present}.")
        columns = {omic: own for omic, own in columns.items() if omic in kinds}
    values = values_of(cohort)
    return dict(sorted(columns.items(), key=lambda pair: bool(have_omic(values, pair[1]).mean() < 0.5)))


def _those_that_share(modalities: list[Modality], cohort: AnnData, batches: np.ndarray) -> list[Modality]:
    blocks = [modality.standardise(values_for(modality, cohort), batches) for modality in modalities]
    is_kept = share_with_another([block - np.nanmean(block, axis=0) for block in blocks])
    is_kept[0] |= not is_kept.any()
    for modality in (modality for modality, kept in zip(modalities, is_kept, strict=True) if not kept):
        warn(
            f"The {modality.omic.title} shares no more with the other omics than if its patients were shuffled, and "
            f"takes no part in the fit. Check its samples' names. To fit it alone, set --fit-omics {modality.name}."
        )
    return [modality for modality, kept in zip(modalities, is_kept, strict=True) if kept]
