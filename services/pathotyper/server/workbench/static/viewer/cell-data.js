// Reads what `workbench/packing.py` writes.

export const STEPS_PER_PX = 10;
const STEPS_PER_SIDE = 2 ** 16 - 1;

function reader(buffer) {
  let offset = 0;
  return (Kind, length) => {
    const array = new Kind(buffer, offset, length);
    offset += array.byteLength;
    return array;
  };
}

/** For each type, its cells' x and y in turn, in level-0 pixels. */
export function unpackDots(buffer, { width_px, height_px }, typeCount) {
  const [read, count] = [reader(buffer), buffer.byteLength / 5];
  const [x, y, types] = [read(Uint16Array, count), read(Uint16Array, count), read(Uint8Array, count)];
  const ends = new Uint32Array(typeCount);
  for (let cell = 0; cell < count; cell++) ends[types[cell]] += 2;
  const dots = Array.from(ends, (length) => new Float32Array(length));
  for (let cell = 0; cell < count; cell++) {
    const [own, at] = [dots[types[cell]], (ends[types[cell]] -= 2)];
    own[at] = (x[cell] * width_px) / STEPS_PER_SIDE;
    own[at + 1] = (y[cell] * height_px) / STEPS_PER_SIDE;
  }
  return dots;
}

/** The cells, each as `{id, x, y, type, steps}`. `type` is an index, and `steps` lead from the centre to each corner. */
export function unpackOutlines(buffer) {
  const read = reader(buffer);
  const [count] = read(Uint32Array, 1);
  const [ids, centres, corners] = [read(Uint32Array, count), read(Float32Array, 2 * count), read(Uint32Array, count)];
  const steps = Array.from(corners, (length) => read(Int16Array, 2 * length));
  return Array.from(read(Uint8Array, count), (type, cell) => ({ id: ids[cell], x: centres[2 * cell], y: centres[2 * cell + 1], type, steps: steps[cell] }));
}
