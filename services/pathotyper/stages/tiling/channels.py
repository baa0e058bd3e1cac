"""Which of a file's channels shows which marker."""

import re
from collections.abc import Sequence

import numpy as np

from pathotyper.core.arrays import Floats
from pathotyper.errors import SlideRejected
from pathotyper.models.assays import Panel
from pathotyper.models.assays.marker_names import nuclear_position
from pathotyper.slides import Scene
from pathotyper.slides.samples import COLOUR_CHANNELS
from pathotyper.stages.tiling.view import fitting_mpp

_COARSE_PX = 1024
_DYE = re.compile(
    r"dapi|hoechst\d{0,5}|fitc|tritc|cy\d\d?|texasred|e?[gyrc]fp|mcherry|red|green|blue|cd\d{1,3}[a-z]?"
    r"|(alexa(fluor)?|af|opal|atto|c)\d{3}|channel\d\d?"
)
"""Names that are safe to repeat. Any other header text might identify a patient."""
_FAINT_SHARE = 0.15


def find_channels(scene: Scene, panel: Panel | None) -> list[int]:
    """Return the index of each of the panel's markers, or without one, of the nuclear stain."""
    names = scene.channels.names
    if panel is None:
        return [_nuclear_channel(scene)]
    indices = [_find(names, marker, panel.channels[marker]) for marker in panel.markers]
    shared = [m for m, i in zip(panel.markers, indices, strict=True) if indices.count(i) > 1]
    if shared:
        raise SlideRejected(f"The panel gives {' and '.join(shared)} no channel of their own.")
    return indices


def coarse_mpp(scene: Scene) -> float:
    return fitting_mpp(scene.extent, _COARSE_PX)


def coarse_view(scene: Scene, indices: Sequence[int]) -> Floats:
    """Read these channels of the whole scene, at `coarse_mpp`."""
    mpp = coarse_mpp(scene)
    return scene.read_channels(scene.extent.box_at(mpp), mpp, indices).pixels.astype(np.float32)


def _find(names: Sequence[str], marker: str, wanted: int | str) -> int:
    matches = [index for index, name in enumerate(names) if _key(name) == _key(str(wanted))]
    # A channel may be named for a wavelength, and a number may stand in quotes.
    numbers = [str(number) for number in range(1, len(names) + 1)]
    if str(wanted) in numbers and (isinstance(wanted, int) or not matches):
        matches = [int(wanted) - 1]
    if len(matches) != 1:
        raise SlideRejected(
            f"The panel puts {marker} in channel {wanted!r}, and the image has "
            f"{'several' if matches else 'none'} such. {_listed(names)}"
        )
    return matches[0]


def _nuclear_channel(scene: Scene) -> int:
    names = scene.channels.names
    if (position := nuclear_position(names)) is not None:
        return position
    if names == COLOUR_CHANNELS:
        # One signal may be saved in colour: as grey, or tinted.
        colours = coarse_view(scene, range(3)).reshape(-1, 3)
        colours -= colours.mean(axis=0)
        strongest = int(colours.std(axis=0).argmax())
        signal = colours[:, [strongest]]
        unexplained = colours - signal @ np.linalg.lstsq(signal, colours)[0]
        if unexplained.std(axis=0).max() <= _FAINT_SHARE * signal.std():
            return strongest
    raise SlideRejected(f"Give a panel that says which channel shows nuclei. {_listed(names)}")


def _listed(names: Sequence[str]) -> str:
    shown = (
        f"{number} ({name})" if _DYE.fullmatch(_key(name)) else str(number)
        for number, name in enumerate(names, start=1)
    )
    return f"The image's channels are {', '.join(shown)}; a panel may give their numbers."


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
