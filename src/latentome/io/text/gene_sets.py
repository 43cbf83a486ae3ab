"""Gene sets in GMT format: on each line a name, a description and the genes, between tabs."""

from pathlib import Path

from latentome.errors import InputError
from latentome.io.text.rows import Text


def read_gene_sets(path: Path) -> dict[str, list[str]]:
    lines = [[field.strip().strip('"') for field in line.split("\t")] for _, line in Text.of(path).lines()]
    sets = {name: [gene for gene in dict.fromkeys(rest[1:]) if gene] for name, *rest in lines if name and any(rest[1:])}
    if not sets:
        raise InputError(
            f"{path} holds no gene sets. Each line of a GMT file has a name, a description and genes, between tabs."
        )
    return sets
