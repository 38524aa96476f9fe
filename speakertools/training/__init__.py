"""Train the parts of the default system from data directories."""
