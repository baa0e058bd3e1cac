"""A read-out from outside the package, which counts the nuclei above an area."""
