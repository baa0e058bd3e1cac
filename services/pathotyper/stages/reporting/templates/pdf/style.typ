// What the parts of the PDF share. Every word comes from the view.
#let view = json(bytes(sys.inputs.view))
#let colours = view.colours.pairs().map(((name, hex)) => (name, rgb(hex))).to-dict()
#let rule = 0.5pt + colours.rule

#let call-colour(call) = colours.at(call, default: colours.call)
#let eyebrow(words) = text(7.5pt, colours.soft, weight: "bold", tracking: 0.06em, upper(words))
#let note(words) = if words != none { block(text(9pt, colours.soft, words)) }

// The user's own words. A long one may break anywhere. The fonts have Chinese, Japanese and Korean,
// but lack other scripts of Asia and emoji, whose empty boxes would all look alike, so those show as
// code points.
#let verbatim(words) = {
  let spelt = words.replace(
    regex("[\u{0700}-\u{1dff}\u{2c00}-\u{10ffff}--\u{3000}-\u{9fef}\u{ac00}-\u{d7a3}\u{ff01}-\u{ff9f}]"),
    found => "[U+" + upper(str(found.text.to-unicode(), base: 16)) + "]",
  )
  show regex("\S{40,}"): long => long.text.clusters().map(box).join()
  spelt
}

#let named(item) = {
  if item.colour != none {
    box(circle(radius: 0.3em, fill: rgb(item.colour), stroke: 0.4pt + colours.soft))
    h(0.4em)
  }
  item.name
}

#let section(title, body, breakable: false) = block(above: 2em, breakable: breakable, width: 100%, {
  heading(title)
  body
})

#let tabulated(item) = section(item.title, breakable: item.rows.len() > 24, {
  set text(9.5pt, number-width: "tabular")
  table(
    columns: (auto,) + (1fr,) * (item.columns.len() - 1),
    align: (column, _) => bottom + if column == 0 { left } else { right },
    inset: (x: 0pt, y: 4pt),
    stroke: (bottom: rule, rest: none),
    table.header(..item.columns.map(words => text(8.5pt, colours.soft, weight: "bold", words))),
    ..item.rows.map(row => (named(row.head), ..row.values)).flatten(),
  )
  for finding in item.findings {
    block(stroke: (left: 2pt + colours.finding), inset: (left: 7pt, y: 2pt), finding)
  }
  note(item.note)
})
