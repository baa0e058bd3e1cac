#import "style.typ": *

#let result = view.result

#let headline(item, colour) = stack(
  spacing: 8pt, eyebrow(item.name), text(30pt, colour, item.value), note(item.note),
)

#let gauge(scale) = block(width: 100%, height: 50pt, inset: (x: 8pt), above: 1.6em, {
  set text(8.5pt)
  let at(percent, y, body) = place(dx: percent * 1%, dy: y, body)
  let beside(side, body) = box(width: 0pt, place(side, box(width: 70pt, inset: (x: 4pt), align(side, body))))
  let side(call, words) = text(call-colour(call), weight: "bold", words)
  at(0, 15pt, rect(width: 100%, height: 18pt, fill: colours.above_threshold))
  at(0, 15pt, rect(width: scale.threshold * 1%, height: 18pt, fill: colours.below_threshold))
  at(scale.threshold, 0pt, line(angle: 90deg, length: 33pt, stroke: 0.7pt + colours.ink))
  at(scale.threshold, 3pt, beside(right, side("diffuse", "Not lymphoid")))
  at(scale.threshold, 3pt, beside(left, side("lymphoid", "Lymphoid")))
  at(scale.low, 24pt, line(length: (scale.high - scale.low) * 1%, stroke: (thickness: 3pt, paint: colours.ink, cap: "round")))
  at(scale.estimate, 18pt, move(dx: -6pt, circle(radius: 6pt, fill: colours.ink, stroke: 1.5pt + white)))
  for (words, percent) in scale.ticks {
    at(percent, 33pt, line(angle: 90deg, length: 4pt, stroke: 0.5pt + colours.soft))
    at(percent, 40pt, beside(center, text(colours.soft, words)))
  }
})

#let criterion(item) = block(stroke: (top: 1.2pt + call-colour(item.call)), inset: (top: 8pt), width: 100%, {
  block(strong(item.name + h(1fr) + text(call-colour(item.call), item.verdict)))
  par(item.reason)
  note(item.note)
})

#let facts(pairs, ..style) = block(inset: (y: 8pt), width: 100%, ..style, {
  set par(leading: 0.9em)
  let boxes = pairs.pairs().map(((name, value)) => box(stack(spacing: 5pt, eyebrow(name), verbatim(value))))
  boxes.join(h(9mm, weak: true))
})

#facts(view.identity, stroke: (bottom: rule), inset: (bottom: 8pt), below: 1.4em)
#grid(
  columns: (auto,) * (result.headlines.len() - 1) + (1fr,),
  column-gutter: 12mm,
  align: (left,) * calc.max(1, result.headlines.len() - 1) + (right,),
  ..result.headlines.slice(0, -1).map(item => headline(item, colours.ink)),
  headline(result.headlines.last(), call-colour(result.call)),
)
#if view.gauge != none { gauge(view.gauge) }
#block(above: 1.6em, below: 1.2em, for reason in result.lead { par(text(13pt, reason)) })
#block(fill: colours.wash, inset: 9pt, width: 100%, below: 1.4em, grid(
  columns: (auto, 1fr),
  column-gutter: 5mm,
  row-gutter: 9pt,
  ..view.advice.pairs().map(((name, words)) => (
    pad(top: 2pt, eyebrow(name)),
    if name == view.advice.keys().last() { strong(words) } else { words },
  )).flatten(),
))
#grid(columns: (1fr, 1fr), column-gutter: 9mm, ..result.criteria.map(criterion))
#note(result.note)
#if view.review != () {
  block(stroke: (left: 1.2pt + colours.ink), inset: (left: 8pt, y: 2pt), above: 1.4em, {
    block(eyebrow("Review"))
    view.review.map(remark => block(above: 0.8em, verbatim(remark))).join()
  })
}
#facts(view.facts, stroke: (y: rule), above: 1.4em)
