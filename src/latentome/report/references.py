"""The works that a methods paragraph cites."""

SISUA_PAPER = (
    "Ngo Trong T, Mehtonen J, González G, Kramer R, Hautamäki V, Heinäniemi M (2020). Semisupervised Generative "
    "Autoencoder for Single-Cell Data. Journal of Computational Biology 27(8):1190-1203. doi:10.1089/cmb.2019.0337"
)
VQ_RIM_PAPER = (
    "Chen Z, Zhu L, Yang Z, Matsubara T (2022). Automated Cancer Subtyping via Vector Quantization Mutual Information "
    "Maximization. ECML PKDD 2022; arXiv:2206.10801. doi:10.48550/arXiv.2206.10801"
)
DESEQ2_PAPER = (
    "Love MI, Huber W, Anders S (2014). Moderated estimation of fold change and dispersion for RNA-seq data with "
    "DESeq2. Genome Biology 15:550. doi:10.1186/s13059-014-0550-8"
)
PYDESEQ2_PAPER = (
    "Muzellec B, Teleńczuk M, Cabeli V, Andreux M (2023). PyDESeq2: a python package for bulk RNA-seq differential "
    "expression analysis. Bioinformatics 39(9):btad547. doi:10.1093/bioinformatics/btad547"
)
