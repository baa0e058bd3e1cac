"""A bundle, in words."""

from pathotyper.bundles.manifest import Manifest, RefinerManifest, TissueManifest


def role_of(name: str, manifest: Manifest) -> str:
    """What an analysis does with one of a model's classes."""
    if isinstance(manifest, RefinerManifest):
        return f"part of {manifest.splits}"
    if not isinstance(manifest, TissueManifest):
        return ""
    if name == manifest.background:
        return "background: not measured"
    if name in manifest.excluded:
        return "artefact: measured as lost, and no cells are counted"
    return "tissue, with the insides of its cells filled" if name in manifest.hollow else "tissue"
