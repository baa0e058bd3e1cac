#import "style.typ": *

#let details = view.details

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
