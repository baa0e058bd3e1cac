"""A drawn fluorescence image whose cells have known places and types."""

import cv2
import numpy as np
import tifffile

PANEL = """
[channels]
DAPI = "dapi"
CD3 = "Cy 3"
CD11c = 1

[types]
T = "CD3+"
dendritic = "CD11c+ CD3-"
"""
NAMES = ["Jane Doe", "Cy3", "DAPI"]


def draw_glowing(path, side_px=400, dtype=np.uint16, gain=1.0):
    """At 0.5 µm/px. Returns the cells' centres in pixels, and their types."""
    rng = np.random.default_rng(0)
    steps = np.arange(24, side_px - 20, 36)
    centres = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    centres += rng.integers(-5, 6, centres.shape)
    types = rng.choice(["T", "dendritic", "other"], len(centres), p=[0.4, 0.1, 0.5])
    planes = np.zeros((3, side_px, side_px), np.float32)
    for centre, kind in zip(centres.tolist(), types, strict=True):
        cv2.circle(planes[2], centre, 8, rng.uniform(700, 1000), cv2.FILLED)
        if kind != "other":
            cv2.circle(planes[int(kind == "T")], centre, 10, rng.uniform(400, 600), 3)
    blurred = np.array([cv2.GaussianBlur(plane, (0, 0), 1) for plane in planes])
    stored = (gain * (100 + blurred + rng.normal(0, 8, planes.shape))).astype(dtype)
    metadata = {"axes": "CYX", "Channel": {"Name": NAMES}}
    tifffile.imwrite(path, stored, ome=True, photometric="minisblack", metadata=metadata)
    return centres + 0.5, types
