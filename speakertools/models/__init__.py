"""Gaussian mixtures, phone HMMs, and their training and decoding."""
