"""Figures for print. Each function draws on an empty matplotlib figure, and sets its size."""
