"""Marker genes of the main lineages of humans and mice. The table is model-labelled: no curator has checked it.

Genes match whatever their letter case, so one spelling serves both species where they share it. A gene with a minus
speaks against the lineage. The first two of each are its most specific.
"""

_MARKERS = {
    "T cell": "CD3D CD3E CD3G CD2 TRAC IL32 IL7R CD8A CD8B",
    "NK cell": "GNLY NKG7 KLRD1 KLRF1 PRF1 GZMB NCR1 Klrb1c -CD3D -CD3G",
    "B cell": "MS4A1 CD79A CD79B CD19 BANK1 PAX5",
    "plasma cell": "MZB1 JCHAIN TNFRSF17 DERL3 SDC1 XBP1 -MS4A1",
    "monocyte or macrophage": "CD14 FCN1 LYZ CD68 CSF1R MS4A7 C5AR1 MAFB FCGR3A S100A9 Lyz2 Adgre1",
    "dendritic cell": "FCER1A CD1C CLEC10A FLT3 CLEC9A LAMP3 Cd209a -CD14",
    "plasmacytoid dendritic cell": "LILRA4 CLEC4C IL3RA TCF4 SERPINF1 Siglech",
    "neutrophil": "FCGR3B CXCR2 CSF3R S100A8 G0S2 Ly6g Retnlg -CD68",
    "mast cell": "TPSAB1 TPSB2 CPA3 MS4A2 KIT",
    "platelet or megakaryocyte": "PPBP PF4 GP9 TUBB1 ITGA2B GNG11",
    "erythroid cell": "HBB HBA1 ALAS2 GYPA AHSP SLC4A1 Hbb-bs Hba-a1",
    "blood progenitor": "CD34 SPINK2 CRHBP AVP HLF -PECAM1",
    "epithelial cell": "EPCAM KRT8 KRT18 KRT19 CDH1 KRT5 KRT14",
    "endothelial cell": "CDH5 VWF CLDN5 KDR PECAM1 FLT1",
    "fibroblast": "COL1A1 COL1A2 DCN LUM PDGFRA",
    "smooth muscle cell or pericyte": "ACTA2 MYH11 RGS5 NOTCH3 TAGLN PDGFRB",
    "cardiomyocyte": "TNNT2 MYH6 MYH7 TNNI3 RYR2",
    "skeletal muscle cell": "ACTA1 MYH1 TNNT3 CKM NEB",
    "adipocyte": "ADIPOQ PLIN1 CIDEC LEP",
    "neuron": "SNAP25 SYT1 RBFOX3 STMN2 GRIN1 -CHGA",
    "astrocyte": "AQP4 GFAP SLC1A3 ALDH1L1 GJA1",
    "oligodendrocyte": "PLP1 MBP MOG MOBP MAG",
    "microglia": "P2RY12 TMEM119 CX3CR1 C1QA SALL1",
    "Schwann cell": "MPZ SOX10 CDH19 NGFR S100B",
    "melanocyte": "PMEL MLANA TYR TYRP1 DCT",
    "hepatocyte": "ALB APOA2 APOC3 FGB HP",
    "endocrine cell": "CHGA CHGB SCG5 NEUROD1 PCSK2 SCGN",
    "pancreatic acinar cell": "PRSS1 CPA1 CTRB1 CELA3A CPB1",
}
LINEAGES = {name: genes.split() for name, genes in _MARKERS.items()}
