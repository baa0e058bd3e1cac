"""Which of a user's classes is bare glass, and so goes unmeasured."""

from pathotyper.models.bundles.roles import GLASS, fat_classes
from pathotyper.training.pairing import Say
from pathotyper.training.tissue.dataset import TissueDataset

_LEAST_BLANK_SHARE = 0.9
_MOST_STAINED_SHARE = 0.25
"""Glass that was outlined loosely holds some tissue."""


def find_glass(dataset: TissueDataset, named: str | None, say: Say) -> str:
    """Return the class that is bare glass: the `named` one, else one that looks so, else a new one.

    In many masks "background" means all other tissue, which must not vanish from an analysis.
    """
    classes, tiles = dataset.legend.classes, dataset.tiles
    if named:
        share = tiles.stained_shares[classes.index(named)]
        if named.casefold() == GLASS or share <= _MOST_STAINED_SHARE:
            return named
        say(
            f"{share:.0%} of {named!r} is stained, so it is measured as tissue. To leave it out, "
            f"pass --background {named!r}."
        )
    shares = dict(zip(classes, tiles.blank_shares.tolist(), strict=True))
    # Fat may look blank too, and is not.
    others = [name for name in classes if name not in fat_classes(classes)]
    blankest = max(others, key=shares.__getitem__, default=None)
    return blankest if blankest and shares[blankest] > _LEAST_BLANK_SHARE else GLASS
