"""Building the starter cell network and classifier."""
