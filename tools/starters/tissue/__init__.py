"""The starter tissue model. No public set has full masks, so it learns from composed images."""
