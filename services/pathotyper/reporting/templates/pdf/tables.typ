#import "style.typ": *

#let details = view.details

#let tabulated(item) = section(item.title, {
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

#block(above: 2em, grid(columns: (1fr, 1fr), column-gutter: 9mm, ..details.summaries.map(tabulated)))
#details.listings.map(tabulated).join()
#section(details.limits_title, list(spacing: 0.8em, tight: false, ..details.limits))
#section(details.sources_title, breakable: true, grid(
  columns: (auto, 1fr),
  column-gutter: 6mm,
  row-gutter: 9pt,
  ..details.sources.map(source => (
    pad(top: 1pt, eyebrow(source.name)),
    {
      text(9.5pt, source.text)
      if source.sha256 != none { linebreak() + text(7.5pt, colours.soft, font: "DejaVu Sans Mono", source.sha256) }
    },
  )).flatten(),
))
