"""Whole jobs: read, fit or predict, analyse, write the output folder."""
