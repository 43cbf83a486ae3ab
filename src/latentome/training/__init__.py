"""The training loop, devices and seeds. Knows no model."""
