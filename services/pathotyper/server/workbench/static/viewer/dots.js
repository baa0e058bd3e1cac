// Cells as dots. They are set pixel by pixel, since half a million arcs would take seconds.

const DOT_UM = 6;

export function dotPainter() {
  const sheet = new OffscreenCanvas(1, 1);
  let image = new ImageData(1, 1);

  /** `groups` are `{dots, colour}`. The rarest type goes on top. */
  return function paint(context, frame, groups) {
    const [width, height] = [Math.ceil(frame.width), Math.ceil(frame.height)];
    if (image.width !== width || image.height !== height) {
      image = new ImageData(width, height);
      Object.assign(sheet, { width, height });
    }
    const pixels = new Uint32Array(image.data.buffer).fill(0);
    const diameter = DOT_UM / frame.mpp;
    const [{ a, d, e, f }, edge, stamp] = [frame.matrix, Math.ceil(diameter / 2), disc(diameter / 2, width)];
    for (const { dots, colour } of groups.toSorted((one, other) => other.dots.length - one.dots.length)) {
      const value = packed(colour);
      for (let at = 0; at < dots.length; at += 2) {
        const x = dots[at] * a + e;
        const y = dots[at + 1] * d + f;
        if (x < edge || y < edge || x >= width - edge || y >= height - edge) continue;
        const centre = (y | 0) * width + (x | 0);
        for (let step = 0; step < stamp.length; step++) pixels[centre + stamp[step]] = value;
      }
    }
    sheet.getContext("2d").putImageData(image, 0, 0);
    // A dot cannot shrink below a pixel, so it fades instead, and the tissue still shows.
    context.globalAlpha = Math.min(0.9, Math.max(0.45, diameter));
    context.drawImage(sheet, 0, 0);
  };
}

/** The offsets of a disc's pixels, in an image of this width. */
function disc(radius, width) {
  const [offsets, reach] = [[], Math.floor(radius)];
  for (let y = -reach; y <= reach; y++) {
    for (let x = -reach; x <= reach; x++) if (Math.hypot(x, y) <= radius) offsets.push(y * width + x);
  }
  return Int32Array.from(offsets);
}

const packed = (colour) => new Uint32Array(Uint8Array.of(...colour.match(/\w\w/g).map((hex) => parseInt(hex, 16)), 255).buffer)[0];
