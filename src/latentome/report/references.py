"""The works that a methods paragraph cites."""

SISUA_PAPER = (
    "Ngo Trong T, Mehtonen J, González G, Kramer R, Hautamäki V, Heinäniemi M. "
    "SISUA: SemI-SUpervised generative Autoencoder for single cell data."
)
VQ_RIM_PAPER = (
    "Chen Z, Zhu L, Yang Z, Matsubara T. Automated Cancer Subtyping via Vector Quantization Mutual Information "
    "Maximization."
)
