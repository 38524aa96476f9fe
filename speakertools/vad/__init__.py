"""Voice activity detection: which parts of a recording are speech."""
