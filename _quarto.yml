# The configuration of every render. cureport copies it into DIR/source, beside report.md and styles/.
project:
  type: default
  render: [report.md]

lang: en
from: markdown-smart
filters:
  - at: post-quarto
    path: styles/layout.lua

format:
  html:
    # Bootstrap would add a megabyte to the file and two seconds to each render.
    theme: none
    minimal: true
    template: styles/page.html
    css: styles/page.css
    embed-resources: true
    html-math-method: mathml
    default-image-extension: svg
    toc: true
    toc-depth: 3
    shift-heading-level-by: 1
  typst:
    template: styles/page.typ
    pdf-standard: ua-1
    default-image-extension: svg
  docx:
    reference-doc: styles/reference.docx
    default-image-extension: png
