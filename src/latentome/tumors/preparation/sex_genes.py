"""The genes and probes of the sex chromosomes, which would divide a cohort into women and men."""

import lzma
from importlib.resources import files

import numpy as np
import pandas as pd

from latentome.data.columns import first_column
from latentome.data.genes import Genes
from latentome.data.nomenclature import sex_linked_symbols

# Well expressed from the Y chromosome, but not in the HGNC's table: five non-coding genes, and one of the mouse.
_UNLISTED = {"ENSG00000229308", "ENSG00000233864", "ENSG00000260197", "ENSG00000267793", "ENSG00000278847", "Eif2s3y"}


def is_sex_gene(var: pd.DataFrame) -> np.ndarray:
    """Whether each gene is on X or Y. A chromosome column serves only for names that the HGNC lacks, such as probes."""
    genes = Genes.of(var)
    approved = pd.Index(genes.approved)
    is_listed = approved.isin(sex_linked_symbols())
    is_unlisted = pd.Index(genes.ids).isin(_UNLISTED) | pd.Index(genes.symbols).isin(_UNLISTED)
    if var.index.str.startswith("cg").any():
        # EPIC v2 adds the design and the replicate to a probe's name, as in cg00000029_TC21.
        is_unlisted |= var.index.str.replace(r"_[TB][CO]\d+$", "", regex=True).isin(_sex_probes())
    column = first_column(var.columns, ("chromosome", "chrom", "chr", "seqname"))
    if column is None or (approved != "").mean() > 0.5:
        return is_listed | is_unlisted
    chromosomes = var[column].astype(str).str.upper().str.removeprefix("CHR")
    return is_listed | is_unlisted | chromosomes.isin(["X", "Y"]).to_numpy()


def _sex_probes() -> list[str]:
    """Those of Illumina's 450K and EPIC arrays of methylation."""
    return lzma.decompress((files("latentome.data") / "sex_probes.txt.xz").read_bytes()).decode().split()
