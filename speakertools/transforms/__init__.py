"""MLLR, eigenspaces, eigen-MLLR coefficients and LDA."""
