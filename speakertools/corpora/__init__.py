"""Download and prepare corpora: one module for each, and the splits that keep their sides apart."""
