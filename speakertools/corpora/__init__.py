"""One module per corpus, synthetic speech, handset simulation and splits."""
