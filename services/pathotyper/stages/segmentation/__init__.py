"""Tissue classes for each block, and the map of fragments that they add up to."""
