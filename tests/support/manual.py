"""The manual's pages, and the examples in them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    *sorted(ROOT.glob("docs/*.md")),
    ROOT / "services/README.md",
    ROOT / "tools/starters/README.md",
    *sorted(ROOT.glob("services/pathotyper/models/starters/*/README.md")),
]
FENCED = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```")


def blocks(page, language):
    """`page` is a path, or a name in docs/."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return [code for kind, code in FENCED.findall(text) if kind == language]


def commands(page):
    """The arguments of each call of `pathotyper` in the page's shell examples."""
    script = "".join(blocks(page, "sh")).replace("\\\n", "")
    calls = re.findall(r"(?m)(?:^ *|\$\()pathotyper ((?:\"[^\"]*\"|[^\n)&|>])+)", script)
    return [shlex.split(call, comments=True) for call in calls]
