#import "style.typ": colours, tabulated, verbatim, view

#let masthead = view.masthead
#set document(title: masthead.title, date: none)
#set text(font: ("Libertinus Serif", "DejaVu Sans Mono", "Noto Sans CJK SC"), size: 10.5pt, fill: colours.ink, lang: "en", ligatures: false)
#set par(spacing: 0.9em, leading: 0.55em)
#set page(
  paper: "a4",
  margin: (x: 18mm, top: 24mm, bottom: 18mm),
  header: block(stroke: (bottom: 1pt + colours.ink), inset: (bottom: 5pt), width: 100%, text(9pt, {
    strong(masthead.product)
    h(0.6em)
    text(colours.soft, masthead.purpose + h(1fr) + masthead.status)
  })),
  footer: context text(9pt, grid(
    columns: (1fr, auto),
    strong(verbatim(masthead.biopsy)), text(colours.soft, counter(page).display("1 / 1", both: true)),
  )),
)
#show heading: set text(14pt, weight: "regular")

#include "result.typ"
#view.findings.map(tabulated).join()
#include "pictures.typ"
#include "tables.typ"
