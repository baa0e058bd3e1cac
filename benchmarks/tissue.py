"""Compare the default tissue inference with the study's voting, and print a Markdown table.

EXAMPLE comes from scripts/tissue_example.py, and BUNDLE from `pathotyper train tissue` on it. The
first image of each validation and test slide is scored, and each is one block.
"""

import argparse
import time
from pathlib import Path

import cv2

from pathotyper.analysis.halo import halo_px
from pathotyper.models.bundles import Models, select_models
from pathotyper.stages.segmentation.classes import load_segmenter
from pathotyper.training.tissue.drawings import Drawings, check_drawings
from pathotyper.training.tissue.examples import AnnotatedSlide, AnnotationSources, collect_examples
from pathotyper.training.tissue.scoring import Scorer, legend_of, summarise
from pathotyper.training.tissue.tiles import WORKING_MPP


def row(models: Models, examples: list[AnnotatedSlide], drawings: Drawings, vote: bool) -> str:
    segmenter, legend = load_segmenter(models, "cpu", vote), legend_of(models)
    seconds, shown_mm2, labelled_mm2 = [], [], []

    def counted(images):
        images = list(images)
        shown_mm2.extend(image.size / 3 * (segmenter.first.mpp / 1000) ** 2 for image in images)
        return segmenter.network(images)

    def timed(view, core):
        view.rescaled(core, segmenter.first.mpp)  # loads the filter
        start = time.process_time()
        classes = segmenter._replace(network=counted).classify(view, core)
        seconds.append(time.process_time() - start)
        labelled_mm2.append(core.area * (view.mpp / 1000) ** 2)
        return classes

    scorer = Scorer(drawings, legend, halo_px(models, WORKING_MPP, vote))
    scores = summarise(sum(scorer.confusions(e, [timed])[0] for e in examples), legend.classes)
    passes, speed = (sum(values) / sum(labelled_mm2) for values in (shown_mm2, seconds))
    name = "`--vote`" if vote else "default"
    return f"| {name} | {scores['mean_iou']:.3f} | {passes:.1f} | {speed:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("example", type=Path)
    parser.add_argument("bundle", type=Path)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    sources = AnnotationSources(
        options.example / "slides.csv", options.example / "annotations", masks=False
    )
    examples = collect_examples(sources, print)
    examples = [e for e in examples if e.split != "train" and e.slide.stem.endswith("-1")]
    drawings = check_drawings(examples, sources, print)
    models = select_models({"tissue": "tissue"}, [options.bundle])
    print("| Inference | Mean IoU | Passes | Core-seconds per mm² |\n| --- | ---: | ---: | ---: |")
    for vote in (False, True):
        print(row(models, examples, drawings, vote), flush=True)


if __name__ == "__main__":
    main()
