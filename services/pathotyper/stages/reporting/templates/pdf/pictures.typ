#import "style.typ": *

#let key(items) = block(text(9pt, items.filter(item => item.colour != none).map(named).join(h(1.2em))))

// Covers its container with SVG, which is also Typst's only way to read an image in base 64.
#let overlay(size, element, ..options) = {
  let svg = "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 " + size.map(str).join(" ") + "'>" + element + "</svg>"
  place(image(bytes(svg), format: "svg", width: 100%, height: 100%, fit: "stretch", ..options))
}

#let raster(kind, data, ..options) = overlay(
  (1, 1),
  "<image width='1' height='1' preserveAspectRatio='none' href='data:image/" + kind + ";base64," + data + "'/>",
  ..options,
)

// `thickness` is in the canvas's units.
#let outlines(canvas, path, colour, thickness) = if path != "" {
  let stroke = "stroke='" + colour.to-hex() + "' stroke-width='" + str(thickness) + "'"
  overlay(canvas.size, "<path fill='none' stroke-linejoin='round' " + stroke + " d='" + path + "'/>")
}

// The largest picture that fits the width on offer and `height`.
#let picture(item, description, height, overlays) = layout(room => {
  let (across, down) = item.canvas.size
  let width = calc.min(room.width, height * across / down)
  let bar = item.canvas.scale_bar
  block(width: width, height: width * down / across, stroke: rule, clip: true, {
    raster("jpeg", item.jpeg, alt: description)
    overlays
    place(bottom, dx: 6pt, dy: -6pt, rect(width: bar.percent * 1%, height: 2.5pt, fill: colours.ink, stroke: 0.5pt + white))
    place(bottom, dx: 6pt, dy: -11pt, box(fill: white.transparentize(15%), inset: 2pt, text(8pt, bar.label)))
  })
})

#let marked(canvas, path, labels, colour, thickness) = {
  outlines(canvas, path, white.transparentize(25%), thickness + 5)
  outlines(canvas, path, colour, thickness)
  place(layout(room => for tag in labels {
    let x = calc.max(0pt, calc.min(room.width * tag.place.at(0) / 100 - 8pt, room.width - 16pt))
    let y = calc.max(2pt, room.height * tag.place.at(1) / 100 - 13pt)
    let words = align(center + horizon, text(7.5pt, white, weight: "bold", tag.text))
    place(dx: x, dy: y, box(width: 16pt, height: 11pt, radius: 5.5pt, fill: colour, words))
  }))
}

#for part in view.maps {
  let map = part.picture
  let shown = part.layers.filter(layer => layer.on)
  let on(id) = shown.any(layer => layer.id == id)
  section(part.title, {
    note(part.note)
    key(shown + if on("tissue") { part.tissue_key })
    picture(map, part.title, if map.fragment_path == "" { 70mm } else { 116mm }, {
      if on("tissue") { raster("png", map.tissue_png) }
      for (name, png) in map.cell_pngs {
        if on("type-" + str(view.cell_colours.keys().position(other => other == name))) { raster("png", png) }
      }
      marked(map.canvas, map.fragment_path, map.fragment_labels, colours.ink, 2.5)
      marked(map.canvas, map.mark_path, map.mark_labels, colours.marks, 5)
    })
  })
}

#let closeups = view.closeups
#if closeups.pictures != () {
  section(closeups.title, {
    key(closeups.layers)
    let columns = if closeups.pictures.len() == 3 { 3 } else { 2 }
    grid(columns: (1fr,) * columns, gutter: 4mm, ..closeups.pictures.zip(closeups.positions).map(((closeup, position)) => {
      picture(closeup, closeup.title, 85mm, for (name, path) in closeup.paths {
        outlines(closeup.canvas, path, rgb(view.cell_colours.at(name)), 7)
      })
      block(above: 5pt, text(9pt, closeup.title + " " + box(text(colours.soft, position))))
    }))
  })
}

#for gallery in view.galleries {
  section(gallery.title, {
    note(gallery.note)
    grid(columns: (1fr,) * 9, column-gutter: 1.2mm, row-gutter: 2.5mm, ..gallery.pictures.zip(gallery.captions).map(((portrait, caption)) => {
      block(layout(room => block(width: room.width, height: room.width, {
        raster("jpeg", portrait.jpeg, alt: gallery.description)
        place(center + horizon, circle(radius: 0.28 * room.width, stroke: 0.8pt + rgb(gallery.colour)))
      })))
      block(above: 3pt, width: 100%, align(center, text(8pt, colours.soft, caption)))
    }))
  })
}
