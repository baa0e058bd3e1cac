// How well each pair of raters agree. A rater is `{name, ratings}`, with a Map from biopsy to category.

/** For each pair with a biopsy in common: `{names, shared, same, kappa}`. Kappa is null if both gave one category only. */
export const agreementOfPairs = (raters) =>
  raters.flatMap((first, index) => raters.slice(index + 1).map((second) => agreement(first, second))).filter(({ shared }) => shared);

function agreement(first, second) {
  const pairs = [...first.ratings].filter(([id]) => second.ratings.has(id)).map(([id, rating]) => [rating, second.ratings.get(id)]);
  const [shared, same] = [pairs.length, pairs.filter(([one, other]) => one === other).length];
  const [firsts, seconds] = [0, 1].map((side) => Map.groupBy(pairs, (pair) => pair[side]));
  const byChance = [...firsts].reduce((sum, [rating, own]) => sum + own.length * (seconds.get(rating)?.length ?? 0), 0) / shared;
  return { names: [first.name, second.name], shared, same, kappa: byChance < shared ? (same - byChance) / (shared - byChance) : null };
}
