"""Users' text, made safe to set beside ours."""

import re

_DIRECTION_CONTROLS = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")


def without_direction_controls(text: str) -> str:
    """Remove the invisible characters that can make S12 read as S21, or reorder what follows."""
    return _DIRECTION_CONTROLS.sub("", text)
