"""Typing cells, with gradient-boosted trees."""
