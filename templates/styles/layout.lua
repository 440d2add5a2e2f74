-- Lays out report.md's exhibits, equations and front matter for each format.

local typst, word = FORMAT == "typst", FORMAT == "docx"

local function raw(code) return pandoc.RawBlock("typst", code) end

local function quoted(inlines)
  return '"' .. pandoc.utils.stringify(inlines):gsub('[\\"]', "\\%0") .. '"'
end

local function styled(style, blocks) return pandoc.Div(blocks, { ["custom-style"] = style }) end

-- A call of one of page.typ's functions, with blocks as its trailing arguments.
local function call(opening, arguments, label)
  local blocks = pandoc.Blocks({})
  for index, argument in ipairs(arguments) do
    blocks:insert(raw(index == 1 and opening .. "[" or "]["))
    blocks:extend(argument)
  end
  blocks:insert(raw("] <" .. label .. ">"))
  return blocks
end

-- What is too wide for a phone scrolls by itself, by touch or by keyboard.
local function scrolling(block, caption)
  local attributes = { { "tabindex", "0" }, { "role", "group" }, { "aria-labelledby", caption.identifier } }
  return pandoc.Div({ block }, pandoc.Attr("", { "scroll" }, attributes))
end

local function is_heading(row)
  for index, cell in ipairs(row.cells) do
    if index > 1 and pandoc.utils.stringify(cell.contents) ~= "" then return false end
  end
  return #row.cells > 1 and row.cells[1].contents[1] and row.cells[1].contents[1].content[1].t == "Strong"
end

local function table_exhibit(div)
  local caption, grid, notes = div.content[1], div.content[2], { div.content[3] }
  local body = grid.bodies[1]
  for _, row in ipairs(body.body) do
    if is_heading(row) then
      row.cells[1].col_span = #row.cells
      row.cells = { row.cells[1] }
    end
  end
  if typst then
    return call("#table-exhibit", { { caption }, { grid }, notes }, div.identifier)
  end
  if word then
    grid.caption = pandoc.Caption({ caption })
    return pandoc.Div({ grid, styled("Note", notes) }, { id = div.identifier })
  end
  body.row_head_columns = 1
  caption = pandoc.Div({ caption }, { id = div.identifier .. "-caption", class = "caption" })
  grid.attributes["aria-labelledby"] = caption.identifier
  return pandoc.Div({ caption, scrolling(grid, caption), pandoc.Div(notes, { class = "notes" }) }, div.attr)
end

local function figure_exhibit(div)
  local caption, image, notes = div.content[1], div.content[2].content[1], { div.content[3] }
  if typst then
    return call("#figure-exhibit(" .. quoted(image.src) .. ", " .. quoted(image.caption) .. ")", { { caption }, notes }, div.identifier)
  end
  local picture = pandoc.Plain({ image })
  if word then
    image.attributes.width = "6.25in"
    local parts = { styled("Captioned Figure", { pandoc.Para({ image }) }), styled("Image Caption", { caption }), styled("Note", notes) }
    return pandoc.Div(parts, { id = div.identifier })
  end
  image.attributes.width = nil
  caption = pandoc.Div({ caption }, { id = div.identifier .. "-caption", class = "caption" })
  return pandoc.Div({ scrolling(picture, caption), caption, pandoc.Div(notes, { class = "notes" }) }, div.attr)
end

local function equation(div)
  local formula, spoken = div.content[1], div.content[2]
  if not typst then return formula end
  local code = pandoc.write(pandoc.Pandoc({ formula }), "typst")
  return raw("#math.equation(block: true, alt: " .. quoted(spoken.content) .. ", " .. code .. ".body)")
end

local function new_page()
  if typst then return raw("#pagebreak(weak: true)") end
  if word then return pandoc.RawBlock("openxml", '<w:p><w:r><w:br w:type="page"/></w:r></w:p>') end
  return {}
end

local LAYOUTS = { ["table-exhibit"] = table_exhibit, ["figure-exhibit"] = figure_exhibit, equation = equation, ["new-page"] = new_page }

function Div(div)
  local layout = LAYOUTS[div.classes[1]]
  return layout and layout(div)
end

function Span(span)
  if span.classes[1] == "break" then return pandoc.LineBreak() end
  if span.classes[1] ~= "code" then return nil end
  if typst then return pandoc.RawInline("typst", "#raw(" .. quoted(span.content) .. ");") end
  if word then return pandoc.Span(span.content, { ["custom-style"] = "Verbatim Char" }) end
end

-- Word has no page template, so its front matter is put before the text.
local function with_front_matter(document)
  local meta, front = document.meta, pandoc.Blocks({})
  local function line(style, inlines) front:insert(styled(style, { pandoc.Para(inlines) })) end
  if meta.emblem then line("Author", { pandoc.Image("Logo", pandoc.utils.stringify(meta.emblem), "", { height = "0.7in" }) }) end
  if meta.issuer then line("Author", meta.issuer) end
  if meta.byline then
    local names = pandoc.Inlines({})
    for index, name in ipairs(meta.byline) do
      if index > 1 then names:insert(pandoc.Str(", ")) end
      names:extend(name)
    end
    line("Author", names)
  end
  for _, address in ipairs(meta.addresses or {}) do line("Note", address) end
  if meta["cite-as"] then line("Note", pandoc.Inlines("Suggested citation: ") .. meta["cite-as"]) end
  if meta.cover then front:insert(new_page()) end
  document.blocks = front .. document.blocks
  return document
end

local function text(str)
  -- In metadata, private characters stand for braces, which could otherwise make a shortcode.
  str.text = str.text:gsub("\u{E003}", "{"):gsub("\u{E004}", "}")
  -- Typst would set these as a dash, a soft hyphen and an ellipsis.
  if typst and (str.text:find("%-[-?]") or str.text:find("...", 1, true)) then
    return pandoc.RawInline("typst", "#" .. quoted({ str }) .. ";")
  end
  return str
end

function Pandoc(document)
  document = document:walk({ Str = text })
  if word then return with_front_matter(document) end
  if not typst then document.meta.pagetitle = pandoc.utils.stringify(document.meta.title) end
  return document
end
