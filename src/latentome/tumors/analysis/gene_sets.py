"""Gene sets: which of them each subtype's markers are rich in, and each patient's score for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from anndata import AnnData
from scipy import sparse

from latentome.data.genes import Genes
from latentome.data.nomenclature import protein_coding_symbols
from latentome.data.omics import MRNA, PROTEIN, Omic, columns_by_omic, values_of, var_of
from latentome.data.rows import chunks
from latentome.errors import InputError, some
from latentome.stats.testing import false_discovery_rate
from latentome.tumors.analysis.markers import strongest

_N_MARKERS = 200
_LEAST_SET_SIZE = 5
_MOST_BINS = 20
_GENES_PER_BIN = 250
_ROWS_AT_ONCE = 200


@dataclass(frozen=True)
class GeneSets:
    """`members` is (sets, genes), for the genes of one `omic`, which are at the cohort's `columns`."""

    names: list[str]
    omic: Omic
    columns: np.ndarray
    genes: pd.Index
    is_coding: np.ndarray
    members: sparse.csr_array

    @classmethod
    def of(cls, gene_sets: Mapping[str, Sequence[str]], cohort: AnnData) -> "GeneSets":
        """The sets that have enough genes in the cohort's mRNA, or else among its proteins."""
        offered = columns_by_omic(cohort)
        omic = next((omic for omic in (MRNA, PROTEIN) if omic in offered), None)
        if omic is None:
            raise InputError("Gene sets need mRNA or proteins, and the cohort has neither.")
        var = var_of(cohort, omic, offered[omic])
        genes = Genes.of(var)
        named = pd.Index(sorted({gene for own in gene_sets.values() for gene in own}))
        place_of = dict(zip(named, Genes.named(named).locate_in(genes), strict=True))
        found = {name: sorted({place_of[gene] for gene in own} - {-1}) for name, own in gene_sets.items()}
        found = {name: places for name, places in found.items() if len(places) >= _LEAST_SET_SIZE}
        if not found:
            raise InputError(
                f"No gene set has {_LEAST_SET_SIZE} genes that are in the data. The sets have {some(named, 3)}; the "
                f"data has {some(var.index, 3)}. Use the same kind of names, or --gene-map."
            )
        places = np.concatenate(list(found.values()))
        starts = np.cumsum([0, *map(len, found.values())])
        return cls(
            names=list(found),
            omic=omic,
            columns=offered[omic],
            genes=cohort.var_names[offered[omic]],
            is_coding=pd.Index(genes.approved).isin(protein_coding_symbols()),
            members=sparse.csr_array((np.ones(len(places)), places, starts), (len(found), len(var))),
        )

    def scores(self, cohort: AnnData) -> pd.DataFrame:
        """Patients x sets: the mean rank of a set's genes within the patient, from -0.5 to 0.5, as singscore has it."""
        values = values_of(cohort)
        parts = []
        for rows in chunks(len(values), _ROWS_AT_ONCE):
            own = pd.DataFrame(values[rows][:, self.columns].T)
            ranks = (own.rank() - 0.5) / own.count() - 0.5
            counts = self.members @ ranks.notna().to_numpy(float)
            parts.append((self.members @ ranks.fillna(0).to_numpy() / np.where(counts > 0, counts, np.nan)).T)
        return pd.DataFrame(np.vstack(parts), cohort.obs_names, self.names)

    def enrichment(self, effects: pd.DataFrame) -> pd.DataFrame | None:
        """How many of each subtype's highest and lowest genes are in each set, against as many genes like the set's.

        Markers are mostly well-expressed genes that code for proteins, and so are the members of any set.
        """
        effects = effects[effects["modality"] == self.omic.name]
        if effects.empty:
            return None
        level = effects.groupby("feature")["level"].first().reindex(self.genes)
        is_tested = level.notna().to_numpy()
        bins = np.ceil(level.rank(pct=True) * np.clip(is_tested.sum() // _GENES_PER_BIN, 1, _MOST_BINS))
        kinds = (2 * bins + self.is_coding).to_numpy()
        sizes = (self.members @ is_tested).astype(int)
        markers = strongest(effects, min(_N_MARKERS, max(5, is_tested.sum() // 10)))
        by_subtype = effects.pivot(index="feature", columns="subtype", values="effect").reindex(self.genes).fillna(0)

        tables = []
        for (subtype, direction), own in markers.groupby(["subtype", "direction"], sort=False):
            is_marker = pd.Series(self.genes.isin(own["feature"]), dtype=float)
            overlap = (self.members @ is_marker.to_numpy()).astype(int)
            expected = self.members @ is_marker.groupby(kinds).transform("mean").fillna(0).to_numpy()
            columns = {
                "subtype": subtype,
                "direction": direction,
                "gene_set": self.names,
                "genes": sizes,
                "markers": overlap,
                "fold": overlap / expected.clip(1e-9),
                "mean_effect": self.members @ by_subtype[subtype].to_numpy() / sizes.clip(1),
                # Of sums of draws with this mean, the binomial varies most (Hoeffding 1956), so p is on the safe side.
                "p": scipy.stats.binom.sf(overlap - 1, sizes, (expected / sizes.clip(1)).clip(0, 1)),
            }
            tables.append(pd.DataFrame(columns).sort_values("p", kind="stable"))
        table = pd.concat(tables, ignore_index=True)
        return table.assign(fdr=false_discovery_rate(table["p"].to_numpy()))
