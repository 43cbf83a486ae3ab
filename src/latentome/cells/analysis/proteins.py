"""The predicted proteins, and how they stand to any that were measured."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.cells.gating import ProteinGates
from latentome.cells.model import SISUA
from latentome.cells.network.sparse import row_sums
from latentome.cells.readouts.proteins import ProteinPredictor, verdict
from latentome.data.features import gene_counts, stored_antibodies
from latentome.data.genes import Genes
from latentome.data.keys import PROTEIN_BOUNDS, PROTEIN_PROBABILITIES, PROTEINS
from latentome.data.rows import sample_of, take, take_columns
from latentome.errors import InputError

_LEAST_MEASURED = 20
_MOST_CELLS_FOR_MARKERS = 3000


@dataclass(frozen=True)
class MarkerAgreement:
    """Marker genes against their proteins. Every table has a column for each protein in `genes`.

    `raw` and `denoised` are log1p counts per 10,000, and `proteins` log1p counts. `correlations` has the rows "raw"
    and "denoised".
    """

    genes: dict[str, str]
    raw: pd.DataFrame
    denoised: pd.DataFrame
    proteins: pd.DataFrame
    correlations: pd.DataFrame

    @classmethod
    def of(cls, model: SISUA, cells: AnnData) -> "MarkerAgreement":
        rows = sample_of(cells.n_obs, _MOST_CELLS_FOR_MARKERS, np.random.default_rng(0))
        proteins = measured_proteins(model, cells).iloc[rows].reset_index(drop=True)
        markers = {protein: gene for protein, gene in model.fitted.markers.items() if proteins[protein].std() > 0}
        if not markers:
            raise InputError(
                "The model knows no marker gene of any protein that these cells measured. Name some with markers= "
                "when fitting."
            )
        matrix, var = gene_counts(cells, None)
        sample = AnnData(take(matrix, rows), var=var)
        counts = take_columns(sample.X, model.fitted.autoencoder.preparation.genes.locate_in(Genes.of(var)))
        depth = row_sums(counts)
        raw = pd.DataFrame(counts.toarray(), columns=model.genes)
        denoised = model.denoise(sample).reset_index(drop=True)
        correlations = {
            "raw": marker_correlations(raw, depth, proteins, markers),
            "denoised": marker_correlations(denoised, depth, proteins, markers),
        }
        return cls(
            genes=markers,
            raw=_marker_levels(raw, depth, markers),
            denoised=_marker_levels(denoised, depth, markers),
            proteins=np.log1p(proteins[list(markers)]),
            correlations=pd.DataFrame(correlations).T,
        )


@dataclass(frozen=True)
class ProteinAnalysis:
    """`levels` are the predictions for all cells, and `reliability` is `SISUA.protein_reliability`.

    The rest is of a sample of the cells: the `measured` counts of the proteins that vary in it, and the agreement of
    the `markers`. If the cells are new to the model, `here` judges each protein on them: its `correlation` and
    `verdict`, the `coverage` of its intervals, and the median `shift` of the measurements from the predictions.
    """

    levels: pd.DataFrame
    reliability: pd.DataFrame
    gates: ProteinGates
    measured: pd.DataFrame
    here: pd.DataFrame | None
    markers: MarkerAgreement | None
    _predictor: ProteinPredictor = field(repr=False)

    @classmethod
    def of(
        cls, model: SISUA, levels: pd.DataFrame, sample: AnnData, rows: np.ndarray, *, is_training_data: bool
    ) -> "ProteinAnalysis":
        """`sample` has the counts of the `rows` of `levels`."""
        predictor = model.fitted.proteins
        assert predictor is not None
        measured = pd.DataFrame(index=sample.obs_names)
        if PROTEINS in sample.obsm:
            counts = measured_proteins(model, sample)
            measured = counts.loc[:, (counts.count() >= _LEAST_MEASURED) & (counts.std() > 0)]
        here = None if is_training_data else _judged(predictor, levels.iloc[rows].set_axis(measured.index), measured)
        has_markers = any(protein in measured for protein in model.fitted.markers)
        return cls(
            levels=levels,
            reliability=predictor.reliability(),
            gates=predictor.gates,
            measured=measured,
            here=here,
            markers=MarkerAgreement.of(model, sample) if has_markers else None,
            _predictor=predictor,
        )

    @property
    def table(self) -> pd.DataFrame:
        """`reliability`, with any columns of `here`."""
        return self.reliability if self.here is None else self.reliability.join(self.here.add_suffix("_here"))

    def further_tables(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """The probabilities and the ends of the intervals, by their names in `obsm`.

        One at a time, since each is as large as `levels`.
        """
        yield PROTEIN_PROBABILITIES, self._predictor.probabilities(self.levels).astype(np.float32)
        for name, bound in zip(PROTEIN_BOUNDS, self._predictor.bounds(self.levels), strict=True):
            yield name, bound.astype(np.float32)


def _judged(predictor: ProteinPredictor, levels: pd.DataFrame, counts: pd.DataFrame) -> pd.DataFrame:
    truth = np.log1p(counts).reindex(columns=levels.columns).where(levels.notna())
    lower, upper = predictor.bounds(levels)
    is_checked = (truth.std() > 0) & (levels.std() > 0)
    correlations = levels.loc[:, is_checked].corrwith(truth.loc[:, is_checked]).reindex(levels.columns).astype(float)
    columns = {
        "correlation": correlations,
        "verdict": list(map(verdict, correlations.index, correlations)),
        "coverage": ((truth >= lower) & (truth <= upper)).sum() / truth.count().where(is_checked),
        "shift": (truth - levels).loc[:, is_checked].median().reindex(levels.columns),
    }
    return pd.DataFrame(columns).rename_axis("protein")


def measured_proteins(model: SISUA, cells: AnnData) -> pd.DataFrame:
    """The counts of the model's proteins, NaN for those that were not measured."""
    counts = stored_antibodies(cells)
    if counts is None:
        raise InputError("This figure needs measured proteins, and these cells have none.")
    return counts.reindex(columns=model.proteins)


def marker_correlations(
    counts: pd.DataFrame, depth: np.ndarray, proteins: pd.DataFrame, markers: dict[str, str]
) -> pd.Series:
    """Pearson's r between each marker gene, as log1p counts per 10,000, and its protein, CLR-normalised."""
    levels = np.log1p(proteins)
    centred = levels.sub(levels.mean(axis=1), axis=0)[list(markers)]
    genes = _marker_levels(counts, depth, markers)
    varies = (genes.std() > 0) & (centred.std() > 0)
    return genes.loc[:, varies].corrwith(centred.loc[:, varies]).reindex(list(markers)).fillna(0)


def _marker_levels(counts: pd.DataFrame, depth: np.ndarray, markers: dict[str, str]) -> pd.DataFrame:
    """log1p counts per 10,000 of each marker gene, under the name of its protein."""
    return np.log1p(1e4 * counts[list(markers.values())].div(depth.clip(1), axis=0)).set_axis(list(markers), axis=1)
