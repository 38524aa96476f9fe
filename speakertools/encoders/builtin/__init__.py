"""The encoder that comes with the package: Gaussian statistics and a small network, in two bands."""
