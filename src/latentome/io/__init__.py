"""Users' files to AnnData, gene and sample names, and the model store."""
