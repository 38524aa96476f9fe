"""Kaldi's tables: specifiers, pipes, ark and scp, and text maps."""
