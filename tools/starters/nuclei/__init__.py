"""The two starter networks that outline nuclei, and their teacher."""
