"""The time and peak memory of whole commands, and of large inputs. Run with nothing else running.

The task `table` needs pyarrow.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from common import cell_file, cohort_folder, run

import latentome as lt
from latentome.io.write.h5ad import write_cells

PROTEINS = "protein_counts"
# A process inherits the peak memory of the one that starts it, so a small one does.
LAUNCHER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
)


def measured(name, *arguments, repeats=1, unit=None):
    """Prints the quickest of some runs of Python, also as a multiple of `unit`, and returns its seconds."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        line = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
        output = subprocess.run(line, capture_output=True, text=True, check=True).stdout.splitlines()
        runs.append((time.perf_counter() - start, output))
    took, (*said, used) = min(runs)
    cpu, kilobytes = map(float, used.split())
    remarks = [f"{took / unit:.2f} times the imports"] if unit else said if arguments[0] == "-c" else []
    print(f"{name}: {took:.1f} s, {cpu:.1f} CPU s, {kilobytes / 2**20:.2f} GB", *remarks, sep="; ", flush=True)
    return took


def command(name, folder, *arguments, **options):
    measured(name, "-m", "latentome", *arguments, "-o", folder / name.replace(" ", "_"), "--force", **options)


def usual():
    """On the real data, the quickest of three runs."""
    brca = cohort_folder("TCGA_BRCA")
    options = {"repeats": 3, "unit": measured("imports", "-c", "import torch, anndata", repeats=3)}
    measured("--help", "-m", "latentome", "--help", **options)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        command("pbmc10k", folder, "cells", "fit", cell_file("pbmc10k_cite"), **options)
        command("pbmc5k", folder, "predict", folder / "pbmc10k/model", cell_file("pbmc5k_cite"), **options)
        command("BRCA", folder, "tumors", "fit", brca / "mrna.tsv.gz", "--clinical", brca / "clinical.tsv", **options)
        pd.read_csv(brca / "mrna.tsv.gz", sep="\t", usecols=[0, 1]).to_csv(folder / "one.csv", index=False)
        command("one patient", folder, "predict", folder / "BRCA/model", folder / "one.csv", **options)


def wide():
    """A fit on 4,000 simulated cells x 30,000 genes, with 200 antibodies and 30 labels, and `predict` on 40,000."""
    sample = lt.simulate_cells(n_cells=4000, n_genes=30_000, n_proteins=200, depth=5000, shares=[1] * 30)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sample.write_h5ad(folder / "sample.h5ad")
        anndata.concat([sample] * 10, index_unique="_").write_h5ad(folder / "cells.h5ad")
        command("fit", folder, "cells", "fit", folder / "sample.h5ad", "--labels-key", "cell_type")
        command("predict", folder, "predict", folder / "fit/model", folder / "cells.h5ad", repeats=2)


def table():
    """Reading 60,000 genes x 1,200 patients, against pyarrow as it comes and at its best."""
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        points, commas = Path(scratch) / "points.csv", Path(scratch) / "commas.csv"
        with points.open("w") as file:
            print("gene", *(f"P{patient:04d}" for patient in range(1200)), sep=",", file=file)
            for gene in range(60_000):
                values = rng.lognormal(rng.normal(3, 2), 1, 1200).tolist()
                print(f"ENSG{gene:011d}" + ",%.7f" * 1200 % tuple(values), file=file)
        commas.write_bytes(points.read_bytes().translate(bytes.maketrans(b",.", b";,")))
        for path in (points, commas):
            measured(path.stem, "-c", f"import latentome as lt; lt.read_cohort(r'{path}')", repeats=2)
        for name, options in (("pyarrow", ""), ("pyarrow, in blocks of 16 MB", "block_size=2**24")):
            code = f"from pyarrow import csv; csv.read_csv(r'{points}', csv.ReadOptions({options}))"
            measured(name, "-c", code, repeats=2)


def million():
    """1,000,000 simulated cells x 2,000 genes, sorted by type, from disk."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sample = lt.simulate_cells(n_cells=20_000, n_genes=2000, depth=300)
        # Each simulated cell comes fifty times, which changes no timing.
        rows = np.repeat(np.argsort(sample.obs.cell_type.to_numpy()), 50)
        parts = (sample.X[block] for block in np.array_split(rows, 100))
        names = pd.RangeIndex(len(rows)).astype(str)
        frame = anndata.AnnData(obs=sample.obs.iloc[rows].set_axis(names), var=sample.var)
        frame.obsm[PROTEINS] = sample.obsm[PROTEINS].iloc[rows].set_axis(names)
        write_cells(folder / "cells.h5ad", frame, blocks=parts)
        code = (
            f"import time, latentome as lt; cells = lt.read_cells(r'{folder}/cells.h5ad', backed=True); model = "
            "lt.SISUA();"
            "start = time.time(); model.fit(cells, labels_key='cell_type'); middle = time.time(); calls = "
            "model.predict_labels(cells);"
            "print(f'fit {middle - start:.0f} s, predict {time.time() - middle:.0f} s, accuracy {(calls.label "
            "== cells.obs.cell_type).mean():.4f}')"
        )
        measured("library", "-c", code)
        command("cells fit", folder, "cells", "fit", folder / "cells.h5ad", "--labels-key", "cell_type")


def patients():
    """Simulated cohorts of 20,000 genes."""
    for count in (2500, 5000, 10_000):
        code = (
            f"import time, latentome as lt; cohort = lt.simulate_cohort(n_patients={count}, n_genes=20_000); "
            "model = lt.VQRIM();"
            "start = time.time(); model.fit(cohort); print(f'fit {time.time() - start:.1f} s, K {len(model.subtypes)}')"
        )
        measured(f"{count} patients", "-c", code)


if __name__ == "__main__":
    run(__doc__, usual, wide, table, million, patients)
