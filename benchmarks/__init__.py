"""Measurements of speed, scale and accuracy. They are run by hand, and are not tests."""
