"""Finding text that a page cuts off, or breaks in the middle of a word."""

SCREENS = {"laptop": (1280, 800), "tablet on its side": (1024, 768), "upright tablet": (768, 1024)}

_FIND = r"""() => {
  const found = [];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const node = texts.currentNode;
    if (!node.parentElement.checkVisibility() || node.parentElement.closest("textarea")) continue;
    for (const { 0: word, index } of node.data.matchAll(/[\p{L}\d]+/gu)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      const [box, ...more] = range.getClientRects();
      if (more.some(({ top }) => top > box.top + 2)) found.push(`broken: ${word}`);
      for (let around = node.parentElement; box && around; around = around.parentElement) {
        const { left, right } = around.getBoundingClientRect();
        const { display } = getComputedStyle(around);
        const isBox = !["inline", "contents"].includes(display);
        if (isBox && (box.left < left - 1 || box.right > right + 1)) found.push(`cut off: ${word}`);
      }
    }
  }
  return [...new Set(found)];
}"""


def illegible(page):
    """The page's faults on each screen. Only sideways overflow counts, since pages scroll down."""
    before, found = page.viewport_size, []
    for name, (width, height) in SCREENS.items():
        page.set_viewport_size({"width": width, "height": height})
        found += [f"{name}, {fault}" for fault in page.evaluate(_FIND)]
    page.set_viewport_size(before)
    return found
