import numpy as np
import shapely

from pathotyper.analysis import NO_HOST, OUTSIDE, UNREADABLE
from tests.support.drawn_tissue import ARTEFACT, FAT, GLASS, TISSUE, labelled_blocks


def test_hosts_reach_into_glass_but_not_into_artefact():
    drawing = np.tile(np.repeat([ARTEFACT, TISSUE, GLASS, FAT], [16, 16, 48, 16]), (16, 1))
    ((_, labels),) = labelled_blocks(drawing.astype(np.uint8)).values()
    assert labels.classes[0].tolist() == drawing[0, ::8].tolist()
    assert labels.hosts[0].tolist() == [NO_HOST] * 2 + [TISSUE] * 4 + [NO_HOST] * 2 + [FAT] * 4


def test_hosts_reach_across_a_seam():
    drawing = np.zeros((16, 512), np.uint8)
    drawing[:, :256] = TISSUE
    _, (_, second) = labelled_blocks(drawing).values()
    assert second.hosts[0, :3].tolist() == [TISSUE, TISSUE, NO_HOST]


def test_tissue_runs_to_the_last_pixel_of_the_scene():
    ((_, labels),) = labelled_blocks(np.full((16, 17), TISSUE, np.uint8)).values()
    assert labels.classes[0].tolist() == [TISSUE, TISSUE, TISSUE, OUTSIDE]
    assert labels.hosts[0].tolist() == [TISSUE, TISSUE, TISSUE, NO_HOST]


def test_no_nucleus_counts_beyond_the_region_or_where_pixels_are_lost():
    drawing = np.full((16, 64), TISSUE, np.uint8)
    ((_, labels),) = labelled_blocks(drawing, shapely.box(0, 0, 21, 8), [(-40, 0, 9, 16)]).values()
    assert labels.classes[0].tolist() == [UNREADABLE] * 2 + [TISSUE] * 4 + [OUTSIDE] * 2
    assert labels.hosts[0].tolist() == [NO_HOST] * 2 + [TISSUE] * 3 + [NO_HOST] * 3


def test_speck_of_dust_hosts_no_cell():
    drawing = np.full((128, 128), GLASS, np.uint8)
    drawing[16:40, 16:40] = drawing[72:112, 72:112] = TISSUE  # 12 µm and 20 µm wide
    ((_, labels),) = labelled_blocks(drawing).values()
    assert (labels.hosts[3, 3], labels.hosts[11, 11]) == (NO_HOST, TISSUE)
