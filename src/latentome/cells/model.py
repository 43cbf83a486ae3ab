"""`SISUA`, the model for single cells."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from anndata import AnnData

from latentome.cells.confounding import warn_if_confounded
from latentome.cells.fitted import Fitted, fit_cells
from latentome.cells.gating import ProteinGates
from latentome.cells.markers import gene_effects
from latentome.cells.network.posterior import posteriors_of
from latentome.cells.network.prior import Prior
from latentome.cells.other_platforms import adapted, cost_of_missing
from latentome.cells.readouts.labels import LabelPredictor
from latentome.cells.readouts.populations import Populations
from latentome.cells.readouts.proteins import ProteinPredictor
from latentome.cells.readouts.states import States
from latentome.cells.readouts.summary import Summary, summarise
from latentome.cells.settings import options_of, settings_for
from latentome.cells.targets import Targets
from latentome.data.calls import Annotations, call_columns, calls
from latentome.data.classes import known_batches
from latentome.data.features import gene_counts, stored_antibodies
from latentome.data.genes import Genes, match_to_model
from latentome.data.rows import sample_of, take
from latentome.discovery.recutting import Recuttable
from latentome.discovery.tree import Tree
from latentome.errors import InputError, require_count, some
from latentome.progress import note, warn
from latentome.store.models import SavedModel
from latentome.training.model import Model
from latentome.training.runtime import limited_threads, pick_device

_LEAST_SHARE_OF_GENES = 0.25
_MOST_CELLS_TO_SUMMARISE = 20_000
_LEAST_CELLS_TO_ADAPT = 200


class SISUA(Model[Fitted], Recuttable):
    """A count autoencoder guided by proteins or labels (Ngo Trong et al.).

    An option that is left at None takes the preset's value.

    Parameters
    ----------
    preset
        "default", or one of the paper's "sisua", "movae", "scvae", "scvi" and "dca".
    n_latent
        The size of the embedding.
    n_hidden, n_layers
        The width and the number of the layers, in the encoder and in the decoder.
    dropout_rate
        The share of the encoder's inputs that is hidden in training.
    gene_likelihood
        "nb" or "zinb".
    parameterization
        "mean" (and dispersion) or "rate" (and total count).
    protein_target
        "log", "clr", "probability" or "counts".
    gamma
        The weight of each protein's and the label's loss. By default it follows their number and the labelled share.
    max_epochs
        Without it, training has a budget of steps.
    batch_size
        The cells in one step; by default from 64 to 256, by the size of the data.
    learning_rate
        The optimiser's highest rate.
    seed
        On a CPU, the same seed gives the same result.
    device
        "auto", "cpu" or "cuda".
    n_threads
        By default one for each core, up to 8.
    """

    KIND = "SISUA"
    _ROWS_ARE = "cells"

    def __init__(
        self,
        *,
        preset: str = "default",
        n_latent: int | None = None,
        n_hidden: int | None = None,
        n_layers: int | None = None,
        dropout_rate: float | None = None,
        gene_likelihood: str | None = None,
        parameterization: str | None = None,
        protein_target: str | None = None,
        gamma: float | None = None,
        max_epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        seed: int = 0,
        device: str = "auto",
        n_threads: int | None = None,
    ) -> None:
        super().__init__(seed, device, n_threads)
        self.settings = settings_for(
            preset,
            n_latent=n_latent,
            n_hidden=n_hidden,
            n_layers=n_layers,
            dropout_rate=dropout_rate,
            gene_likelihood=gene_likelihood,
            parameterization=parameterization,
            protein_target=protein_target,
            gamma=gamma,
            max_epochs=max_epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
        )

    def fit(
        self,
        cells: AnnData,
        *,
        layer: str | None = None,
        batch_key: str | None = None,
        labels_key: str | None = None,
        unlabeled: str | Sequence[str] = (),
        n_genes: int = 2000,
        markers: Mapping[str, str | Sequence[str]] | None = None,
    ) -> Self:
        """Learn from the counts, and from any proteins and labels.

        Parameters
        ----------
        cells
            Raw counts, with any antibody counts in `obsm["protein_counts"]`.
        layer
            The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.
        batch_key
            The column of technical batches to correct for.
        labels_key
            The column of labels, with NaN for a cell that has none.
        unlabeled
            Further values that mean no label.
        n_genes
            How many of the most informative genes to use, besides the proteins' marker genes.
        markers
            Further marker genes of each antibody.

        Returns
        -------
        SISUA
            This model.
        """
        require_count("n_genes", n_genes, 2)
        with self._running() as device:
            matrix, var = gene_counts(cells, layer)
            targets = Targets.of(
                cells,
                supervised=self.settings.supervised,
                batch_key=batch_key,
                labels_key=labels_key,
                unlabeled=[unlabeled] if isinstance(unlabeled, str) else [str(value) for value in unlabeled],
                rng=np.random.default_rng(self.seed),
            )
            warn_if_confounded(cells.obs, targets.batches)
            self._fitted = fit_cells(
                matrix,
                Genes.of(var),
                targets,
                self.settings,
                n_genes=n_genes,
                extra_markers=markers,
                batch_key=batch_key,
                seed=self.seed,
                device=device,
            )
        return self

    def fit_states(self, cells: AnnData, *, n_states: int | None = None, layer: str | None = None) -> Self:
        """Find cell states in the embedding, and keep them.

        Parameters
        ----------
        cells
            Cells with raw counts. Any antibody counts name the states.
        n_states
            Exactly this many; by default their number is found.
        layer
            The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

        Returns
        -------
        SISUA
            This model.
        """
        rows, sample = self._sample_of(cells, layer)
        embedding = self.embed(sample)
        positive = None
        if self.proteins and (counts := stored_antibodies(cells)) is not None:
            positive = self._proteins.gates.probabilities(counts.iloc[rows].reindex(columns=self.proteins))
        with self._running():
            self._fitted = replace(self.fitted, states=States.fit(embedding, positive, n_states, self.seed))
        return self

    def fit_map(self, cells: AnnData, *, layer: str | None = None) -> Self:
        """Lay the cells out on a plane by t-SNE, and keep that map. `annotate` then places any cell on it.

        Parameters
        ----------
        cells
            Cells with raw counts.
        layer
            The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

        Returns
        -------
        SISUA
            This model.
        """
        embedding = self.embed(self._sample_of(cells, layer)[1])
        with self._running():
            self._fitted = replace(self.fitted, map=self.fitted.map_of(embedding))
        return self

    def embed(self, query: AnnData, *, layer: str | None = None) -> np.ndarray:
        """Each cell's posterior mean.

        Parameters
        ----------
        query
            Cells with raw counts.
        layer
            The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

        Returns
        -------
        ndarray
            Cells x latent.
        """
        with self._running() as device:
            posteriors = posteriors_of(self.fitted.autoencoder, *self._aligned(query, layer), device)
            return np.vstack([cells.embedding for _, cells in posteriors])

    def denoise(self, query: AnnData, *, genes: Sequence[str] | None = None, layer: str | None = None) -> pd.DataFrame:
        """The expected counts at each cell's own depth.

        Parameters
        ----------
        query
            Cells with raw counts.
        genes
            Some of the model's genes; all by default.
        layer
            The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

        Returns
        -------
        DataFrame
            Cells x genes.
        """
        names = self.genes if genes is None else [genes] if isinstance(genes, str) else list(genes)
        values = np.empty((query.n_obs, len(names)), np.float32)
        with self._running():
            for rows, block in self.denoise_in_chunks(query, genes=None if genes is None else names, layer=layer):
                values[rows] = block
        return pd.DataFrame(values, query.obs_names, names, copy=False)

    def denoise_in_chunks(
        self, query: AnnData, *, genes: Sequence[str] | None = None, layer: str | None = None
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """`denoise`, for results that are larger than memory.

        Parameters
        ----------
        query
            Cells with raw counts.
        genes
            Some of the model's genes; all by default.
        layer
            The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

        Yields
        ------
        tuple
            A slice of the rows of `query`, and their values.
        """
        columns: Any = slice(None)
        if genes is not None:
            known = self.fitted.autoencoder.preparation.genes
            columns = np.array([Genes.named([gene]).locate_in(known)[0] for gene in genes], int)
            if (columns < 0).any():
                raise InputError(
                    f"The model does not use {some(np.array(genes)[columns < 0])}. Raise n_genes and fit again."
                )
        for rows, cells in posteriors_of(
            self.fitted.autoencoder, *self._aligned(query, layer), pick_device(self.device)
        ):
            yield rows, cells.denoised()[:, columns]

    def predict_proteins(self, query: AnnData, *, layer: str | None = None) -> pd.DataFrame:
        """Protein levels from RNA, as log1p counts on the training run's scale.

        Parameters
        ----------
        query
            Cells with raw counts.
        layer
            The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

        Returns
        -------
        DataFrame
            Cells x proteins. `attrs["reliability"]` has each protein's held-out correlation.
        """
        return self._levels(self._summary(query, layer), query.obs_names)

    def predict_protein_intervals(
        self, query: AnnData, *, layer: str | None = None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The 90% interval for each measurement, on the scale of `predict_proteins`.

        Parameters
        ----------
        query
            Cells with raw counts.
        layer
            The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

        Returns
        -------
        lower : DataFrame
            Cells x proteins.
        upper : DataFrame
            Likewise.
        """
        return self._proteins.bounds(self.predict_proteins(query, layer=layer))

    def predict_protein_probabilities(self, query: AnnData, *, layer: str | None = None) -> pd.DataFrame:
        """The probability that each cell would be measured as positive.

        Parameters
        ----------
        query
            Cells with raw counts.
        layer
            The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

        Returns
        -------
        DataFrame
            Cells x proteins, with 0 for a protein that has one mode.
        """
        return self._proteins.probabilities(self.predict_proteins(query, layer=layer))

    @property
    def protein_reliability(self) -> pd.DataFrame:
        """For each protein: the correlation on held-out cells, a verdict on it, and the threshold for positive."""
        return self._proteins.reliability()

    @property
    def protein_gates(self) -> ProteinGates:
        """The gates that were fitted to the training cells' antibody counts."""
        return self._proteins.gates

    def predict_labels(self, query: AnnData, *, layer: str | None = None) -> pd.DataFrame:
        """Give each cell one of the labels that were learnt.

        Parameters
        ----------
        query
            Cells with raw counts.
        layer
            The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

        Returns
        -------
        DataFrame
            `label` (always the best class), `confidence`, `novelty` and `familiar`.
        """
        summary = self._summary(query, layer, with_residuals=True)
        return calls(
            self._label_probabilities(summary, query.obs_names), self._novelty(summary, query.obs_names).to_numpy()
        )

    def predict_label_probabilities(self, query: AnnData, *, layer: str | None = None) -> pd.DataFrame:
        """The calibrated probability of each label.

        Parameters
        ----------
        query
            Cells with raw counts.
        layer
            The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

        Returns
        -------
        DataFrame
            Cells x labels.
        """
        return self._label_probabilities(self._summary(query, layer), query.obs_names)

    def predict_states(self, query: AnnData, *, layer: str | None = None) -> pd.DataFrame:
        """Give each cell one of the states that `fit_states` found.

        Parameters
        ----------
        query
            Cells with raw counts.
        layer
            The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

        Returns
        -------
        DataFrame
            The columns of `predict_labels`.
        """
        summary = self._summary(query, layer, with_residuals=True)
        return calls(
            self._states.probabilities(summary.embedding, query.obs_names),
            self._novelty(summary, query.obs_names).to_numpy(),
        )

    def predict_levels(self, query: AnnData, *, layer: str | None = None) -> pd.DataFrame:
        """Give each cell its state in every cut of the tree.

        Parameters
        ----------
        query
            Cells with raw counts.
        layer
            The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

        Returns
        -------
        DataFrame
            A column for each number of states, from 2 up. Unfamiliar cells too have their best state.
        """
        return self._states.levels(self.embed(query, layer=layer), query.obs_names)

    def state_markers(self, query: AnnData, *, layer: str | None = None) -> pd.DataFrame:
        """Each state against the rest, on the raw counts as log1p per 10,000.

        Parameters
        ----------
        query
            Cells with raw counts.
        layer
            The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

        Returns
        -------
        DataFrame
            For each `group` and `feature`: Cohen's d as `effect`, and the `difference` of means.
        """
        matrix, var = gene_counts(query, layer)
        return gene_effects(matrix, var.index, self.predict_states(query, layer=layer)["label"], self.seed)

    def predict_novelty(self, query: AnnData, *, layer: str | None = None) -> pd.Series:
        """How unlike the training data each cell is.

        Parameters
        ----------
        query
            Cells with raw counts.
        layer
            The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

        Returns
        -------
        Series
            0 for a typical training cell, and above 1 for an unfamiliar one.
        """
        return self._novelty(self._summary(query, layer, with_residuals=True), query.obs_names)

    def log_likelihood(self, query: AnnData, *, n_samples: int = 200, layer: str | None = None) -> pd.Series:
        """The marginal log-likelihood of each cell's counts, by importance sampling.

        Parameters
        ----------
        query
            Cells with raw counts of all the model's genes.
        n_samples
            The number of draws for each cell.
        layer
            The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

        Returns
        -------
        Series
            In nats.
        """
        require_count("n_samples", n_samples)
        autoencoder = self.fitted.autoencoder
        if not autoencoder.settings.variational:
            raise InputError("The 'dca' preset has no prior, and so no marginal likelihood. Use another preset.")
        matrix, places = self._aligned(query, layer)
        if (places < 0).any():
            raise InputError(f"A likelihood needs all of the model's genes, and the data lacks {(places < 0).sum():,}.")
        batches = known_batches(query.obs, self.fitted.batch_key, autoencoder.batch_names)
        with self._running() as device:
            # Evenly spread draws estimate the integral better than random ones.
            sequence = torch.quasirandom.SobolEngine(self.fitted.prior.means.shape[1], scramble=True, seed=self.seed)
            noise = torch.special.ndtri(sequence.draw(n_samples).clamp(1e-6, 1 - 1e-6))
            prior = self.fitted.prior
            if autoencoder.settings.likelihood_prior == "standard":
                prior = Prior.standard(noise.shape[1])
            parts = [
                cells.log_likelihood(prior, noise, batches[rows])
                for rows, cells in posteriors_of(autoencoder, matrix, places, device)
            ]
        return pd.Series(np.concatenate(parts), query.obs_names, float, "log_likelihood")

    def annotate(self, query: AnnData, *, layer: str | None = None) -> None:
        """Write the small results into `query`: `obsm["X_latentome"]` and others whose names start with latentome.

        Unlike the other methods, this looks at the query as a whole. A population that the training data lacks is left
        unassigned, named in `obs["latentome_population"]`, and described in `uns["latentome_new_populations"]`.

        Parameters
        ----------
        query
            Cells with raw counts.
        layer
            The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.
        """
        self.annotations(query, layer).write_to(query)

    def annotations(self, query: AnnData, layer: str | None, *, is_training_data: bool = False) -> Annotations:
        """What `annotate` writes. Of the training data, only a cell with no counts is unfamiliar."""
        summary = self._summary(query, layer, with_residuals=True)
        names = query.obs_names
        novelty = self._novelty(summary, names)
        tables = {}
        if self.labels:
            tables["label"] = calls(self._label_probabilities(summary, names), novelty.to_numpy())
        if self.states:
            tables["state"] = calls(self._states.probabilities(summary.embedding, names), novelty.to_numpy())
        populations = Populations.none(query.n_obs) if is_training_data else self._new_populations(query, layer)
        is_familiar = ~summary.is_empty if is_training_data else (novelty.to_numpy() <= 1) & (populations.codes < 0)
        columns = call_columns(tables, novelty, is_familiar)
        if populations.genes:
            columns["population"] = populations.labels
        return Annotations(
            columns=columns,
            populations=populations.table(next((table["label"] for table in tables.values()), None)),
            places=None if self.fitted.map is None else self.fitted.map.place(summary.embedding),
            embedding=summary.embedding,
            proteins=self._levels(summary, names) if self.proteins else None,
            protein_reliability=self.protein_reliability if self.proteins else None,
        )

    def adapt(self, data: AnnData, *, layer: str | None = None) -> Self:
        """Adapt to another platform, which catches some genes better and some worse than the training run.

        Only cells that the model knows take part, so another tissue stays unfamiliar. Data with few such is refused.

        Parameters
        ----------
        data
            At least 200 cells of that platform.
        layer
            The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

        Returns
        -------
        SISUA
            A new model.
        """
        counts, places = self._aligned(self._sample_of(data, layer)[1], None)
        if data.n_obs < _LEAST_CELLS_TO_ADAPT:
            raise InputError(f"Adapting needs at least {_LEAST_CELLS_TO_ADAPT} cells, and there are {data.n_obs}.")
        with self._running() as device:
            return self._changed(autoencoder=adapted(self.fitted, counts, places, device))

    @classmethod
    def restored(cls, saved: SavedModel, *, device: str, n_threads: int | None) -> Self:
        fitted = saved.state(Fitted)
        model = cls(seed=fitted.seed, device=device, n_threads=n_threads)
        model.settings = fitted.autoencoder.settings
        model._fitted = fitted
        return model

    @property
    def genes(self) -> list[str]:
        """The genes that the model reads."""
        return list(self.fitted.autoencoder.preparation.genes.names)

    @property
    def proteins(self) -> list[str]:
        """The proteins that it predicts."""
        return [] if self.fitted.proteins is None else list(self.fitted.proteins.names)

    @property
    def labels(self) -> list[str]:
        """The labels that it predicts."""
        return [] if self.fitted.labels is None else list(self.fitted.labels.names)

    @property
    def states(self) -> list[str]:
        """The states that `fit_states` found."""
        return [] if self.fitted.states is None else list(self.fitted.states.tree.names)

    @property
    def _proteins(self) -> ProteinPredictor:
        if self.fitted.proteins is None:
            raise InputError("This model learnt no proteins. Fit a supervised preset on cells with antibody counts.")
        return self.fitted.proteins

    @property
    def _labels(self) -> LabelPredictor:
        if self.fitted.labels is None:
            raise InputError(
                "This model learnt no labels. Fit it with labels_key, or use fit_states and predict_states."
            )
        return self.fitted.labels

    @property
    def _states(self) -> States:
        if self.fitted.states is None:
            raise InputError("This model has no cell states. Call fit_states first.")
        return self.fitted.states

    @property
    def _tree(self) -> Tree:
        return self._states.tree

    def _with_tree(self, tree: Tree) -> Self:
        return self._changed(states=replace(self._states, tree=tree))

    @contextmanager
    def _running(self) -> Iterator[torch.device]:
        with limited_threads(self.n_threads):
            yield pick_device(self.device)

    def _sample_of(self, cells: AnnData, layer: str | None) -> tuple[np.ndarray, AnnData]:
        """Enough cells to summarise them all by: their rows, and their counts in memory."""
        matrix, var = gene_counts(cells, layer)
        rows = sample_of(cells.n_obs, _MOST_CELLS_TO_SUMMARISE, np.random.default_rng(self.seed))
        return rows, AnnData(take(matrix, rows), var=var)

    def _aligned(self, query: AnnData, layer: str | None) -> tuple[Any, np.ndarray]:
        """The query's counts, and the column of each of the model's genes in them."""
        preparation = self.fitted.autoencoder.preparation
        matrix, var = gene_counts(query, layer)
        places = match_to_model(preparation.genes, Genes.of(var), least_share=_LEAST_SHARE_OF_GENES)
        if (is_missing := places < 0).any():
            warn(
                f"The data lacks {is_missing.sum():,} of the model's {len(places):,} genes, which hold "
                f"{preparation.shares[is_missing].sum():.0%} of the counts; they were inferred from the others. "
                f"On simulated cells, {cost_of_missing(self.fitted, is_missing, pick_device(self.device))}."
            )
        return matrix, places

    def _summary(self, query: AnnData, layer: str | None, *, with_residuals: bool = False) -> Summary:
        fitted = self.fitted
        residual_score = fitted.novelty.residual_score if with_residuals else None
        with self._running() as device:
            matrix, places = self._aligned(query, layer)
            return summarise(fitted.autoencoder, fitted.components, matrix, places, device, residual_score)

    def _new_populations(self, query: AnnData, layer: str | None) -> Populations:
        if self.fitted.profiles is None:
            note("This model was saved without the profiles that a search for new populations needs. Fit it again.")
            return Populations.none(query.n_obs)
        matrix, var = gene_counts(query, layer)
        found = self.fitted.profiles.new_populations(matrix, Genes.of(var))
        for place, genes in enumerate(found.genes):
            note(f"{(found.codes == place).sum():,} cells are a new population, high in {', '.join(genes[:5])}.")
        return found

    def _levels(self, summary: Summary, names: pd.Index) -> pd.DataFrame:
        levels = self._proteins.levels(summary.protein_signal, summary.scores)
        levels[summary.is_empty] = np.nan
        table = pd.DataFrame(levels, names, self.proteins)
        correlations = self._proteins.correlations.round(3).tolist()
        table.attrs["reliability"] = dict(zip(self.proteins, correlations, strict=True))
        return table

    def _label_probabilities(self, summary: Summary, names: pd.Index) -> pd.DataFrame:
        return pd.DataFrame(self._labels.probabilities(summary.label_logits, summary.scores), names, self.labels)

    def _novelty(self, summary: Summary, names: pd.Index) -> pd.Series:
        novelty = self.fitted.novelty.of(summary.embedding, summary.residuals)
        return pd.Series(np.where(summary.is_empty, np.inf, novelty), names, np.float32, "novelty")

    def _options(self) -> dict[str, Any]:
        return options_of(self.settings)

    def _contents(self) -> list[str]:
        counted = {
            "genes": self.genes,
            "proteins": self.proteins,
            "labels": self.labels,
            "states": self.states,
            "batches": self.fitted.autoencoder.batch_names,
        }
        contents = [f"{what} ({len(names):,}): {some(names)}" for what, names in counted.items() if names]
        if self.fitted.autoencoder.is_adapted:
            contents.append("adapted to another platform")
        return contents
