from pathlib import Path

import pytest

from pathotyper.analysis import Biopsy
from pathotyper.analysis.describing import describe_biopsies
from pathotyper.analysis.inputs import collect_biopsies
from pathotyper.errors import InputRejected


@pytest.fixture
def described(tmp_path):
    def describe(manifest=None, blocks=(), **fields):
        sources = [tmp_path / "a.svs", tmp_path / "b.svs"]
        if manifest:
            (sources := [tmp_path / "m.csv"])[0].write_text(manifest)
        requests = collect_biopsies(sources, mpp=None, roi=None, exclude=None)
        return describe_biopsies(requests, fields, blocks)

    return describe


def blocks_of(request):
    return {Path(slide.path).stem: slide.block for slide in request.slides}


def test_a_name_makes_the_slides_one_biopsy_each_in_its_block(described):
    (one,) = described(blocks=["A", "B"], name="K/1", subject=7, collected="25.03.2024")
    assert (one.name, one.biopsy) == (
        "K_1",
        Biopsy(name="K/1", subject="7", collected="2024-03-25"),
    )
    assert blocks_of(one) == {"a": "A", "b": "B"}


def test_options_for_several_biopsies_fill_only_what_the_manifest_leaves(described):
    first, second = described("slide,site,Block ID\na.svs,york,B\nb.svs,,", ["A"], site="leeds")
    assert (first.biopsy.site, second.biopsy.site) == ("york", "leeds")
    assert blocks_of(first) | blocks_of(second) == {"a": "B", "b": "A"}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"subject": "S1"}, "--subject is for one biopsy"),
        ({"blocks": ["A", "B", "C"]}, "once for each of the 2"),
        ({"name": "K", "blocks": ["A", " "]}, "Slide 2 of the biopsy has no block"),
        ({"name": "K", "collected": "01/02/2024"}, "could be 2024-01-02 or 2024-02-01"),
        ({"name": "K", "manifest": "slide,subject\na.svs,1\nb.svs,2"}, "different biopsies"),
        ({"manifest": "slide,biopsy,block\na.svs,K,A\nb.svs,K,"}, "Line 3: .* has no block"),
    ],
)
def test_what_is_ambiguous_is_refused(described, given, cause):
    with pytest.raises(InputRejected, match=cause):
        described(**given)
