"""Speaker identification in the style of Kaldi recipes."""

__version__ = "0.1.0"
