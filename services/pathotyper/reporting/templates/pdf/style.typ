// What the parts of the PDF share. Every word comes from the view.
#let view = json(bytes(sys.inputs.view))
#let colours = view.colours.pairs().map(((name, hex)) => (name, rgb(hex))).to-dict()
#let rule = 0.5pt + colours.rule

#let call-colour(call) = colours.at(call, default: colours.call)
#let eyebrow(words) = text(7.5pt, colours.soft, weight: "bold", tracking: 0.06em, upper(words))
#let note(words) = if words != none { block(text(9pt, colours.soft, words)) }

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
