"""Where Latentome keeps things in an AnnData."""

# In obsm.
PROTEINS = "protein_counts"
EMBEDDING = "X_latentome"
MAP = "X_latentome_map"
# Where scanpy looks for the map of sc.pl.tsne.
SCANPY_MAP = "X_tsne"
PREDICTED_PROTEINS = "latentome_proteins"
PROTEIN_BOUNDS = ("latentome_proteins_lower", "latentome_proteins_upper")
PROTEIN_PROBABILITIES = "latentome_protein_probabilities"

# In obs.
SAMPLE = "sample"
# What the names of our own columns start with.
PREFIX = "latentome_"

# In var. The first three are scanpy's names.
ID_COLUMN = "gene_ids"
SYMBOL_COLUMN = "gene_symbols"
FEATURE_TYPE = "feature_types"
MODALITY = "modality"
