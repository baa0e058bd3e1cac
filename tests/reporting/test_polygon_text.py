import json

import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from pathotyper.reporting.polygon_text import polygon_texts

TENTHS = st.integers(0, 5_000_000).map(lambda tenths: tenths / 10)
RINGS = [
    st.lists(st.tuples(number, number), min_size=3, max_size=6)
    for number in (TENTHS, TENTHS | st.floats(-50, 5000))
]


@given(st.lists(st.one_of(RINGS), min_size=1, max_size=5))
def test_text_parses_to_exactly_the_same_polygons(rings):
    texts = polygon_texts(np.array([shapely.Polygon([*ring, ring[0]]) for ring in rings]))
    assert [json.loads(text) for text in texts] == [
        {"type": "Polygon", "coordinates": [[list(vertex) for vertex in [*ring, ring[0]]]]}
        for ring in rings
    ]
