// From a value to its place along the axis.

/**
 * `{place, ticks}`, where `place` gives 0 to 1. With a threshold, the scale is linear up to about a
 * tenth of it and logarithmic beyond, so that nil and 30% both show beside 0.8%.
 */
export function createScale(values, thresholds) {
  const all = [...values, ...thresholds];
  const low = all.reduce((a, b) => Math.min(a, b), 0);
  const high = all.reduce((a, b) => Math.max(a, b), 0) || 1;
  const knee = thresholds.length ? 10 ** Math.floor(Math.log10(Math.min(...thresholds))) : null;
  const bend = knee ? (value) => Math.asinh(value / knee) : (value) => value;
  const place = (value) => 0.02 + (0.96 * (bend(value) - bend(low))) / (bend(high) - bend(low));
  const rounds = (unit) => [1, 2, 5].map((digit) => digit * unit);
  if (knee) return { place, ticks: [0, ...[0, 1, 2, 3, 4].flatMap((power) => rounds(knee * 10 ** power))].filter((tick) => tick <= high) };

  const unit = 10 ** Math.floor(Math.log10((high - low) / 8));
  const step = [...rounds(unit), 10 * unit].find((size) => (high - low) / size <= 8);
  const first = Math.ceil(low / step);
  return { place, ticks: Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step) };
}
