"""From two embeddings to a log-likelihood ratio.

A score flows one way, and `CosineBackend` shows each step: projection, cosine, normalisation, calibration, shrinkage.
"""
