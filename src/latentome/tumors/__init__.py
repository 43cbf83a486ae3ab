"""VQ-RIM, for tumour cohorts."""
