// Draws the outline of outline.py. Its strings are only ever shown: nothing here evaluates one, or opens what it names.
#let outline = json(bytes(sys.inputs.document))
#let (latin, chinese) = (sys.inputs.latin, sys.inputs.chinese)
#let (ink, muted, rule, tint) = ("#1c2128", "#5b6470", "#e2e5ea", "#f5f6f8").map(rgb)
#let tones = (plain: rgb("#2b5fc7"), quiet: muted, good: rgb("#177245"), warn: rgb("#96600a"), bad: rgb("#bd3425"))
#let label-width = 33mm
#let is-chinese = outline.lang == "zh"

// A long word, such as an address, may break anywhere, so that it stays on the page.
#let long-words = (text: regex("[^\\s\\p{Han}/]{30,}"), narrow: regex("[^\\s\\p{Han}/]{19,}"))
#let shown(words, place: "text") = {
  let at = 0
  for found in words.matches(long-words.at(place)) {
    words.slice(at, found.start)
    found.text.clusters().chunks(3).map(chunk => [#chunk.join()]).join(h(0pt))
    at = found.end
  }
  [#words.slice(at)]
}
#let small(body, ..more) = text(size: 8.3pt, fill: muted, ..more, body)

#set document(title: outline.title)
#set text(
  font: (if is-chinese { (name: latin, covers: "latin-in-cjk") } else { latin }, chinese),
  size: 9.5pt,
  fill: ink,
  lang: outline.lang,
  region: if is-chinese { "cn" },
)
#set par(leading: if is-chinese { 0.8em } else { 0.65em }, spacing: 0.9em)
#set page(paper: "a4", margin: (x: 21mm, top: 21mm, bottom: 23mm), footer: context {
  let part = query(heading.where(level: 1)).filter(each => each.location().page() <= here().page()).last()
  let title = part.supplement.text.clusters()
  small(grid(
    columns: (1fr, auto),
    title.slice(0, calc.min(40, title.len())).join() + if title.len() > 40 { "…" },
    counter(page).display("1 / 1", both: true),
  ))
})
#show heading: it => text(size: (17pt, 12.5pt, 10pt).at(it.level - 1), weight: "bold", it.body)

#let draw-heading((text: words, level, note)) = {
  let title = heading(level: level, supplement: [#(words + " ")], shown(words))
  if level == 1 { pagebreak(weak: true) }
  block(sticky: true, breakable: false, above: if level == 3 { 17pt } else { 23pt }, below: if level == 1 { 16pt } else { 9pt }, {
    if level == 3 {
      grid(columns: (1fr, auto), gutter: 10pt, align: bottom, title, small(note))
    } else {
      set text(size: if level == 1 and words.len() > 120 { 0.8em } else { 1em })
      block(title)
      if note != "" { block(above: if level == 1 { 11pt } else { 7pt }, small(shown(note))) }
    }
  })
}

#let draw-table((header, rows)) = layout(space => {
  let cells = (
    table.header(..header.map(cell => small(weight: "bold", shown(cell, place: "narrow")))),
    ..rows.flatten().map(cell => shown(cell, place: "narrow")),
  )
  let widest = range(header.len()).map(at => {
    let longest = rows.map(row => row.at(at)).sorted(key: cell => cell.len()).last()
    calc.max(measure(text(size: 8.8pt, longest)).width, measure(small(weight: "bold", header.at(at))).width) + 16pt
  })
  set text(size: 8.8pt)
  // What fits is spread over the page. Otherwise the narrow columns keep their width, and the wide ones wrap.
  block(breakable: rows.len() > 12, table(
    columns: if widest.sum() < space.width { widest.map(width => width.pt() * 1fr) } else { header.len() },
    inset: (left: 0pt, right: 9pt, y: 5pt),
    stroke: (_, y) => (bottom: if y == 0 { 0.7pt + muted } else { 0.5pt + rule }),
    align: (_, y) => if y == 0 { bottom } else { top },
    ..cells,
  ))
})

#let draw-chart((title, svg), across) = block(breakable: false, {
  // Text in an SVG takes the first font that is named, whatever its glyphs.
  let family = if svg.contains(regex("\\p{Han}")) { chinese } else { latin }
  let drawing = svg.replace(regex("font-family=\"[^\"]*\""), "font-family=\"'" + family + "'\"", count: 1)
  let pixels = float(svg.match(regex(" width=\"([0-9.]+)\"")).captures.first())
  block(below: 6pt, small(weight: "bold", shown(title)))
  let width = if across > 1 { 100% } else { calc.min(1, pixels / 560) * 100% }
  block(width: 100%, align(center, image(bytes(drawing), format: "svg", alt: title, width: width)))
})

#let entry-text(entry) = {
  if entry.figure != "" { strong(entry.figure) + h(7pt) }
  shown(entry.text)
  for detail in entry.details { block(above: 6pt, small(shown(detail))) }
}

#let labelled(label, body, inset: (y: 5.5pt), breakable: false, ..style) = block(
  breakable: breakable,
  spacing: 0pt,
  width: 100%,
  inset: inset,
  ..style,
  grid(columns: (label-width, 1fr), column-gutter: 3mm, label, body),
)

#let draw-entries((entries,)) = if entries.any(entry => entry.label != "") {
  for entry in entries {
    let colour = if entry.tone == "plain" { ink } else { tones.at(entry.tone) }
    labelled(
      text(size: 9pt, weight: "bold", fill: colour, shown(entry.label, place: "narrow")),
      entry-text(entry),
      breakable: (entry.label, entry.text, ..entry.details).join(" ").len() > 1200,
      inset: (y: 6.5pt),
      stroke: (top: 0.5pt + rule),
    )
  }
} else {
  list(spacing: 8pt, marker: text(fill: muted, "•"), ..entries.map(entry-text))
}

#draw-heading((text: outline.title, level: 1, note: outline.subtitle))
#for part in outline.blocks {
  if part.kind == "heading" {
    draw-heading(part)
  } else if part.kind == "lead" {
    let colour = tones.at(part.tone)
    let words = text(size: 11.5pt, weight: "bold", shown(part.text))
    block(width: 100%, inset: (x: 13pt, y: 12pt), below: 14pt, fill: colour.lighten(93%), stroke: (left: 3pt + colour), words)
  } else if part.kind == "paragraph" {
    let colour = if part.tone == "plain" { ink } else { tones.at(part.tone) }
    block(spacing: 10pt, text(size: 9pt, fill: colour, shown(part.text)))
  } else if part.kind == "table" {
    block(below: 14pt, draw-table(part))
  } else if part.kind == "charts" {
    for row in part.charts.chunks(part.across) {
      let charts = row.map(chart => draw-chart(chart, part.across))
      block(spacing: 13pt, breakable: false, grid(columns: (1fr,) * part.across, gutter: 16pt, ..charts))
    }
  } else if part.kind == "quote" {
    let words = block(width: 100%, inset: 6pt, radius: 2pt, fill: tint, text(size: 8.8pt, shown(part.text)))
    labelled(pad(top: 6pt, small(part.label)), words, inset: (bottom: 4pt), sticky: true)
  } else {
    draw-entries(part)
  }
}
