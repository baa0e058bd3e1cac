"""The starter tissue model. No public set has full masks, so it learns from composed images."""

from pathotyper.training.tissue.evaluate import evaluate_tissue
from pathotyper.training.tissue.train import train_tissue

__all__ = ["evaluate_tissue", "train_tissue"]
