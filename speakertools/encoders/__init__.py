"""Encoders: from speech to an embedding."""
