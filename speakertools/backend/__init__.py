"""Back ends: from enrolled and test embeddings to cosines or calibrated log-likelihood ratios."""
