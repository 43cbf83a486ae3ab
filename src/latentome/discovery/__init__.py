"""Class discovery by VQ-RIM. Knows no biology."""
