import numpy as np
import shapely

from pathotyper.analysis import Fragment
from pathotyper.stages.reporting.blocks import FragmentFinder


def test_cell_inside_a_fragment_is_not_given_to_a_close_neighbour():
    boxes = [shapely.box(0, 0, 100, 100), shapely.box(104, 0, 200, 100)]
    finder = FragmentFinder(
        [
            Fragment(number=number, scene=0, area_mm2=0.01, outline_wkb=box.wkb)
            for number, box in enumerate(boxes, 1)
        ]
    )
    assert finder.numbers(np.array([[99.0, 50], [105, 50], [300, 50]])).tolist() == [1, 2, 0]
