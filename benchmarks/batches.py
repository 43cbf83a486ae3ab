"""Batch mixing and label conservation on liu_covid, with labels withheld.

    python benchmarks/batches.py latentome --data FOLDER    # or uncorrected, scvi

mixing    of a cell's 30 nearest neighbours within its own type, the share from other batches, over the share that
          perfect mixing gives; the mean over the types with 50 cells or more in at least two batches
purity    the share of a cell's 30 nearest neighbours that have its type; the mean over types
"""

import time

import anndata
import numpy as np
import pandas as pd
from common import cells, parsed, parser_for
from sklearn.neighbors import NearestNeighbors


def embed(method, data):
    if method == "scvi":
        import scvi

        scvi.settings.seed = 0
        scvi.model.SCVI.setup_anndata(data, batch_key="batch")
        model = scvi.model.SCVI(data)
        model.train(enable_progress_bar=False)
        return model.get_latent_representation()
    import latentome as lt

    batch_key = {"latentome": "batch", "uncorrected": None}[method]
    return lt.SISUA().fit(data, batch_key=batch_key).embed(data)


def share_alike(embedding, values):
    neighbours = NearestNeighbors(n_neighbors=30).fit(embedding).kneighbors(return_distance=False)
    return (values[neighbours] == values[:, None]).mean(axis=1)


def scores(embedding, types, batches):
    mixing = []
    for name, sizes in pd.crosstab(types, batches).iterrows():
        shared = sizes[sizes >= 50]
        if len(shared) > 1:
            rows = (types == name) & np.isin(batches, shared.index)
            ideal = 1 - ((shared / shared.sum()) ** 2).sum()
            mixing.append((1 - share_alike(embedding[rows], batches[rows]).mean()) / ideal)
    purity = pd.Series(share_alike(embedding, types)).groupby(types).mean().mean()
    return f"mixing {np.mean(mixing):.3f} over {len(mixing)} types, purity {purity:.3f}"


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("method", choices=["latentome", "uncorrected", "scvi"])
    method = parsed(parser).method
    stored = cells("liu_covid_cite")
    start = time.perf_counter()
    embedding = embed(method, anndata.AnnData(stored.X, stored.obs[["batch"]], stored.var))
    result = scores(embedding, stored.obs.cell_type.to_numpy(str), stored.obs.batch.to_numpy(str))
    print(f"{method}: {result}, {time.perf_counter() - start:.0f} s")
