"""Scores of models and readers, and their intervals."""
