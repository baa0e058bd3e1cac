"""Finding nuclei: the network's maps become outlines, each with its pooled activations."""
