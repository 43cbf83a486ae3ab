"""SISUA, for single cells."""
