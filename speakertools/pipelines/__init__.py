"""The work of the commands, from tables to tables, for Python callers too."""
