"""Drawn slides, and workspaces that hold them."""

import cv2
import numpy as np
import tifffile

from pathotyper.analysis import Analysis, Biopsy, Settings, SlideInput, Task, Workspace
from pathotyper.core.store import FolderStore
from pathotyper.models.assays import Step, load_assay
from pathotyper.models.bundles import Models
from pathotyper.slides import slide_sha256
from pathotyper.stages.tiling import stage

# Optical densities from Ruifrok and Johnston (2001).
HAEMATOXYLIN = np.array([0.65, 0.70, 0.29])
EOSIN = np.array([0.07, 0.99, 0.11])
DAB = np.array([0.27, 0.57, 0.78])


def glass(height, width, colour=(242, 242, 242)):
    noise = np.random.default_rng(0).integers(-2, 3, (height, width, 1), np.int16)
    return (noise + np.array(colour, np.int16)).clip(0, 255).astype(np.uint8)


def tissue(height, width, nuclei=HAEMATOXYLIN, cytoplasm=0.45 * EOSIN):
    """Round nuclei 7 µm across in mottled cytoplasm, at 0.5 µm/px."""
    random = np.random.default_rng(0)
    discs = np.zeros((height, width), np.uint8)
    for x, y in random.integers(0, (width, height), (height * width // 900, 2)).tolist():
        cv2.circle(discs, (x, y), 7, 1, cv2.FILLED)
    mottle = cv2.resize(random.uniform(0.5, 1.5, (height // 8, width // 8)), (width, height))
    density = np.where(discs[..., None], 1.4 * nuclei, mottle[..., None] * cytoplasm)
    return (242 * np.exp(-density)).astype(np.uint8)


def write_tiff(path, image):
    tifffile.imwrite(path, image, tile=(256, 256), compression="zlib", compressionargs={"level": 1})
    return path


def damage(path, tiles, level=0):
    with tifffile.TiffFile(path) as tiff:
        page = tiff.series[0].levels[level].keyframe
        spans = np.column_stack([page.dataoffsets, page.databytecounts])[tiles]
    with path.open("r+b") as stream:
        for offset, length in spans.tolist():
            stream.seek(offset)
            stream.write(b"\xff" * length)


def workspace_of(path, folder, mpp=0.5, region=None, block_px=256, models=None):
    region_wkb = None if region is None else region.wkb
    analysis = Analysis(
        biopsy=Biopsy(),
        slides=(SlideInput(sha256=slide_sha256(path), mpp=mpp, region_wkb=region_wkb),),
        assay=load_assay("synovium"),
        bundle_hashes={},
        settings=Settings(block_px=block_px, device="cpu"),
    )
    return Workspace(analysis, models or Models({}), FolderStore(folder / "store"), (path,))


def surveyed(slide, folder, **options):
    """The workspace of a file or an image, after its survey."""
    path = write_tiff(folder / "slide.tif", slide) if isinstance(slide, np.ndarray) else slide
    workspace = workspace_of(path, folder, **options)
    stage.survey(Task(Step.SURVEY), workspace)
    return workspace
