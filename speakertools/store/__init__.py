"""Models, eigenspaces, statistics and lexicons as files."""
