"""Fusion, score normalisation, error rates and the F-ratio."""
