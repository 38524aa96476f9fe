"""Specifiers, pipes, tables, audio, data directories, HDF5 and atomic writes."""
