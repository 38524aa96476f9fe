"""Audio: decoders, channels and resampling."""
