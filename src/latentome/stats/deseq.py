"""DESeq2 (Love et al. 2014) by PyDESeq2, with its fits of single genes done for all genes at once.

PyDESeq2 takes such routines as an `Inference`, and keeps the method: size factors, the trend of the dispersions, their
prior and the outliers. Its own routines take several milliseconds a gene, and so minutes for a study.
`counts` and `mu` are samples x genes throughout.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from pydeseq2.dds import DeseqDataSet
from pydeseq2.default_inference import DefaultInference
from pydeseq2.ds import DeseqStats
from scipy.optimize import elementwise
from scipy.special import gammaln, ndtr, stdtr

LEAST_FEATURES = 5
_LEAST_FEATURES_FOR_A_TREND = 100
_RIDGE = 1e-6
_MOST_ROUNDS = 100
_N_GUESSES = 12


def tested_by_deseq2(counts: pd.DataFrame, design: np.ndarray) -> pd.DataFrame:
    """For each feature: the `log2_fold_change` and `p` of the last term of `design`, and the `mean_count`."""
    samples = pd.RangeIndex(len(counts)).astype(str)
    inference = AllGenesAtOnce(n_cpus=1)
    # PyDESeq2 remarks on each fallback that it takes, which a user cannot act on.
    with warnings.catch_warnings(action="ignore"):
        data = DeseqDataSet(
            counts=pd.DataFrame(counts.to_numpy(np.int64), samples).rename(columns=str),
            metadata=pd.DataFrame(index=samples),
            design=pd.DataFrame(design, samples).rename(columns=str),
            fit_type="parametric" if counts.shape[1] >= _LEAST_FEATURES_FOR_A_TREND else "mean",
            size_factors_fit_type="ratio" if counts.all().sum() >= LEAST_FEATURES else "poscounts",
            refit_cooks=False,
            inference=inference,
            quiet=True,
        )
        data.deseq2()
        tests = DeseqStats(data, np.eye(design.shape[1])[-1], independent_filter=False, inference=inference, quiet=True)
        tests.summary()
    results = tests.results_df
    # Wald's test takes each dispersion as known. It rests on the spare samples, and a prior that is worth a few more.
    freedom = len(design) - design.shape[1] + 2 / data.uns["prior_disp_var"]
    columns = {
        "feature": counts.columns,
        "log2_fold_change": results["log2FoldChange"].to_numpy(),
        # Where Cook's distance shows that one sample decides, there is no p.
        "p": np.where(results["pvalue"].notna(), 2 * stdtr(freedom, -results["stat"].abs()), np.nan),
        "mean_count": results["baseMean"].to_numpy(),
    }
    return pd.DataFrame(columns)


class AllGenesAtOnce(DefaultInference):
    """The names of the methods and of their arguments are PyDESeq2's."""

    def lin_reg_mu(
        self, counts: np.ndarray, size_factors: np.ndarray, design_matrix: np.ndarray, min_mu: float
    ) -> np.ndarray:
        depths = size_factors[:, None]
        return np.maximum(depths * (design_matrix @ np.linalg.lstsq(design_matrix, counts / depths)[0]), min_mu)

    def irls(
        self,
        counts: np.ndarray,
        size_factors: np.ndarray,
        design_matrix: np.ndarray,
        disp: np.ndarray,
        min_mu: float,
        **_: Any,
    ) -> tuple[np.ndarray, ...]:
        """The coefficients, the means, the leverages, and whether each gene has converged."""
        design = design_matrix
        offsets = np.log(size_factors)[:, None]
        coefficients = np.linalg.lstsq(design, np.log(counts / size_factors[:, None] + 0.1))[0]
        moving = np.arange(counts.shape[1])
        for _round in range(_MOST_ROUNDS):
            mu = np.maximum(np.exp(offsets + design @ coefficients[:, moving]), min_mu)
            weights = mu / (1 + mu * disp[moving])
            working = np.log(mu) - offsets + counts[:, moving] / mu - 1
            better = np.linalg.solve(_information(design, weights, _RIDGE), ((weights * working).T @ design)[..., None])
            steps = better[..., 0].T - coefficients[:, moving]
            sizes = np.abs(design @ steps).max(axis=0)
            # No mean moves by more than a factor of about seven at once, which keeps wild genes from overshooting.
            coefficients[:, moving] += steps * np.minimum(1, 2 / sizes.clip(1e-12))
            if not len(moving := moving[sizes > 1e-5]):
                break
        mu = np.exp(offsets + design @ coefficients)
        weights = 1 / (1 / np.maximum(mu, min_mu) + disp)
        leverages = weights * (design @ np.linalg.inv(_information(design, weights, _RIDGE)) * design).sum(axis=2).T
        return coefficients.T, mu, leverages, ~np.isin(np.arange(counts.shape[1]), moving)

    def alpha_mle(
        self,
        counts: np.ndarray,
        design_matrix: np.ndarray,
        mu: np.ndarray,
        alpha_hat: np.ndarray,
        min_disp: float,
        max_disp: float,
        prior_disp_var: float | None = None,
        **_: Any,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The dispersions that maximise the Cox-Reid likelihood, with any prior about `alpha_hat`."""

        def loss(log_dispersions: np.ndarray, genes: np.ndarray) -> np.ndarray:
            shape = np.exp(-log_dispersions)
            own, means = counts[:, genes], mu[:, genes]
            log_likelihoods = gammaln(own + shape) - gammaln(shape) - own * np.log(shape + means)
            log_likelihoods -= shape * np.log1p(means / shape)
            adjustment = np.linalg.slogdet(_information(design_matrix, means / (1 + means / shape), 0))[1] / 2
            prior = np.square(log_dispersions - np.log(alpha_hat[genes])) / (2 * (prior_disp_var or np.inf))
            return np.asarray(adjustment + prior - log_likelihoods.sum(axis=0))

        genes = np.arange(counts.shape[1])
        guesses = np.linspace(np.log(min_disp), np.log(max_disp), _N_GUESSES)
        best = np.argmin([loss(np.full(len(genes), guess), genes) for guess in guesses], axis=0)
        logs = guesses[best]
        inner = np.flatnonzero((best > 0) & (best < _N_GUESSES - 1))
        if len(inner):
            bracket = tuple(guesses[best[inner] + side] for side in (-1, 0, 1))
            found = elementwise.find_minimum(loss, bracket, args=(inner,), tolerances={"xatol": 1e-3}).x
            logs[inner] = np.where(np.isfinite(found), found, logs[inner])
        return np.exp(logs), np.ones(len(genes), bool)

    def wald_test(
        self,
        design_matrix: np.ndarray,
        disp: np.ndarray,
        lfc: np.ndarray,
        mu: np.ndarray,
        contrast: np.ndarray,
        **_: Any,
    ) -> tuple[np.ndarray, ...]:
        """The p-values, the statistics and the standard errors."""
        information = _information(design_matrix, mu / (1 + mu * disp), 0)
        directions = np.linalg.inv(information + _RIDGE * np.eye(len(contrast))) @ contrast
        errors = np.sqrt(np.einsum("gi,gij,gj->g", directions, information, directions))
        statistics = lfc @ contrast / errors
        return 2 * ndtr(-np.abs(statistics)), statistics, errors


def _information(design: np.ndarray, weights: np.ndarray, ridge: float) -> np.ndarray:
    """(genes, terms, terms)"""
    n_terms = design.shape[1]
    products = (design[:, :, None] * design[:, None]).reshape(len(design), -1)
    return np.asarray((weights.T @ products).reshape(-1, n_terms, n_terms) + ridge * np.eye(n_terms))
