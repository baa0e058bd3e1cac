"""The REST API, the workers, and all that they remember."""
