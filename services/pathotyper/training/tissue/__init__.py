"""Tissue models and refiners: training them on a lab's annotations, and scoring them."""
