import json
import signal
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image
from sklearn.metrics import confusion_matrix, jaccard_score

torch = pytest.importorskip("torch")

from pathotyper.models.bundles import open_bundle
from pathotyper.training.networks import loop
from pathotyper.training.tissue import dataset, presets
from pathotyper.training.tissue.batches import dice_and_cross_entropy
from pathotyper.training.tissue.drawings import Drawings
from pathotyper.training.tissue.examples import AnnotationSources, collect_examples
from pathotyper.training.tissue.legend import Legend
from pathotyper.training.tissue.scoring import summarise
from tests.support.annotated import write_geojson, write_slides
from tests.support.foreign_models import PINK, colour_model, command
from tests.support.tissue_maps import tissue_map

MASKS = ("--images", "slides", "--masks", "masks", "--mpp", 0.5)


@pytest.fixture
def mask(tmp_path, monkeypatch):
    """The small preset's network is one that learns colours in a moment."""

    def by_colour(classes, imagenet):
        layers = torch.nn.AvgPool2d(4), torch.nn.Conv2d(3, 16, 1), torch.nn.ReLU()
        return torch.nn.Sequential(*layers, torch.nn.Conv2d(16, classes, 1))

    quick = presets.PRESETS["small"]._replace(network=by_colour, schedule=loop.Schedule(60, 0.1, 0))
    sizes = quick.windowing.model_copy(update={"patch_px": 64})
    monkeypatch.setitem(presets.PRESETS, "small", quick._replace(windowing=sizes, tiles=30))
    monkeypatch.chdir(tmp_path)
    return write_slides(tmp_path)


@pytest.fixture
def _ctrl_c(monkeypatch):
    """Heard as at a terminal. What a command changes on hearing it is put back afterwards."""
    for hook in ("excepthook", "unraisablehook"):
        monkeypatch.setattr(sys, hook, getattr(sys, hook))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("_ctrl_c")
def test_interrupted_run_resumes_and_unannotated_glass_is_no_tissue(mask, monkeypatch, tmp_path):
    for name in ("s0", "s1"):
        Image.fromarray(mask - 1).save(f"masks/{name}.png")  # the glass wraps round to 255
    train = (
        "train",
        "tissue",
        *MASKS,
        "--classes",
        "a,b",
        "--augmentation",
        "none",
        "--out",
        "own",
    )
    losses = []

    def interrupted(scores, shares):
        losses.append(dice_and_cross_entropy(scores, shares))
        if len(losses) == 21:
            signal.raise_signal(signal.SIGINT)
        return losses[-1]

    monkeypatch.setattr(dataset, "dice_and_cross_entropy", interrupted)
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", -1)
    assert command(*train).exit_code == 130
    assert "other data or options" in command(*train, "--model-mpp", 1).output
    done = command(*train)

    assert "Tissue: a, b. Not measured: glass (added)." in done.output
    assert len(losses) == 61
    areas = tissue_map(Path("slides/s0.png"), 0.5, [Path("own")], tmp_path).areas_mm2
    assert areas.pop("out_of_focus") == 0
    assert areas == pytest.approx({"a": 0.064 * 0.192, "b": 0.064 * 0.192}, rel=0.07)
    assert open_bundle(Path("own")).manifest.validation["export_agreement"] >= 0.999
    assert "is not empty" in command(*train).output
    assert "in both splits" in command("evaluate", "tissue", *MASKS, "--model", "own").output


@pytest.mark.parametrize(
    ("options", "roles"),
    [
        ("a,b,c", "Tissue: b, c. Not measured: a."),
        ("background,b,c", "Tissue: b, c. Not measured: background."),
        ("a,background,c", "Tissue: background, c. Not measured: a."),
        ("a,b,c --merge background=a,b", "Tissue: background, c. Not measured: glass (added)."),
        ("a,background,c --background background", "Tissue: a, c. Not measured: background."),
    ],
)
def test_glass_is_known_by_its_pixels_whatever_its_name(mask, monkeypatch, options, roles):
    monkeypatch.setattr(dataset, "fit", lambda *arguments: sys.exit(3))
    done = command("train", "tissue", *MASKS, "--classes", *options.split(), "--out", "own")
    assert roles in done.output


def test_scores_of_a_model_with_known_errors(mask):
    model = colour_model(Path("m.onnx"))
    command("models", "import", model, "--out", "own", "--mpp", 1, "--classes", "glass,muscle,bone")
    mask[:, 192:256], mask[:100] = 2, 255  # half of what looks like muscle
    Image.fromarray(mask).save("masks/s1.png")
    Path("slides.csv").write_text("slide,batch\nslides/s0.png,A\nslides/s1.png,B\n")

    done = command(
        "evaluate", "tissue", *MASKS, "--images", "slides.csv", "--model", "own", "--out", "e"
    )

    scores = json.loads(Path("e/scores.json").read_text())["network"]
    assert scores == json.loads(done.stdout)["network"]
    assert scores["by_slide"]["s0"]["mean_iou"] == 1
    assert scores["by_batch"]["B"]["iou"] == {"glass": 1, "muscle": 0.5, "bone": 0.6667}
    assert Image.open("e/s1.png").width > 3 * 192


def test_means_agree_with_scikit_learn():
    truth, called = np.random.default_rng(0).choice(4, (2, 900), p=[0.6, 0.25, 0.1, 0.05])
    scores = summarise(confusion_matrix(truth, called), "abcd")
    for name, average in (("mean_iou", "macro"), ("frequency_weighted_iou", "weighted")):
        assert scores[name] == pytest.approx(
            jaccard_score(truth, called, average=average), abs=1e-4
        )


def test_unannotated_pixels_teach_nothing():
    scores = torch.randn(1, 3, 4, 4, requires_grad=True)
    shares = torch.zeros(1, 3, 16, 16)
    shares[:, 1, :8] = 1
    dice_and_cross_entropy(scores, shares).backward()
    assert scores.grad[..., :2, :].all()
    assert not scores.grad[..., 2:, :].any()


def test_memory_does_not_grow_with_the_slide(mask):
    def peak_bytes(side):
        folder, tile = Path(f"side{side}"), np.full((256, 256, 3), PINK, np.uint8)
        folder.mkdir()
        tiles = (tile for _ in range((side // 256) ** 2))
        form = {"shape": (side, side, 3), "dtype": np.uint8, "tile": (256, 256)}
        tifffile.imwrite(folder / "s.tif", tiles, compression="zstd", **form)
        write_geojson(folder / "s.geojson", [("muscle", shapely.box(0, 0, side, side))])
        examples = collect_examples(AnnotationSources(folder, folder, False, 0.5), print)
        drawings, legend = Drawings(("muscle",), False), Legend(("muscle",), {})
        tracemalloc.start()
        with dataset.prepare_dataset(
            examples, drawings, legend, dataset.Recipe(), {}, print
        ) as ready:
            ready.tiles.patches(8, 64, 1.3, True, seed=0)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak_bytes(512)  # imports and compiles
    small, large = peak_bytes(1024), peak_bytes(6144)
    assert large - small < 0.01 * 3 * 6144**2
