// Draws Mermaid diagrams, finds a page's figures, and measures the labels inside an SVG.
// It runs after layout.js, and uses its helpers.

const SHAPES = "rect, circle, ellipse, polygon, path";
const MAX_LABELS = 1500;
// The reader's font may be this much narrower than the one that stands in for it here.
const FONT_ALLOWANCE = 0.13;

const sourceOf = (figure) =>
  figure.closest("[data-mermaid]")?.dataset.mermaid ?? figure.getAttribute("src") ?? "";

async function drawMermaid() {
  mermaid.initialize({ startOnLoad: false, securityLevel: "strict", suppressErrorRendering: true });
  const faults = [];
  for (const [number, block] of undrawnMermaid().entries()) {
    const source = mermaidSource(block);
    try {
      const { svg } = await mermaid.render(`arena-mermaid-${number}`, source);
      block.innerHTML = svg;
      block.dataset.mermaid = source;
    } catch (error) {
      const detail = String(error?.message ?? error).replace(/\s*-*\^\s*|\s+/g, " ").slice(0, 250);
      // ZenUML is drawn by a plug-in, which the package lacks.
      faults.push({ kind: /^zenuml\b/m.test(source) ? "plug_in" : "mermaid", what: source, text: source.slice(0, 200), detail });
    }
  }
  return faults;
}

function undrawnMermaid() {
  return [...document.querySelectorAll("pre.mermaid, div.mermaid")].filter((block) =>
    !block.querySelector("svg") && block.textContent.trim());
}

// In a page, the `<br>` of a label has been parsed as an element, and the block is indented.
function mermaidSource(block) {
  const decoder = document.createElement("textarea");
  decoder.innerHTML = block.innerHTML;
  const text = decoder.value.replace(/^\s*\n/, ""), [indent] = text.match(/^[ \t]*/);
  return text.replace(new RegExp(`^${indent}`, "gm"), "").trim();
}

function figures() {
  return [...document.querySelectorAll("img, svg")].filter((at) =>
    !at.ownerSVGElement && !at.matches(SLIDE_FRAME) && isShown(at) && isSolid(box(at)));
}

function describeFigures(hasSlides) {
  return figures().filter((at) => !hasSlides || isOnScreen(at)).map((figure) => {
    const { left, top, width, height } = box(figure), isImage = figure.localName === "img";
    return {
      source: sourceOf(figure),
      url: isImage ? figure.currentSrc : "",
      is_loaded: !isImage || figure.naturalWidth > 0,
      area: { x: Math.max(0, left + scrollX), y: Math.max(0, top + scrollY), width, height },
      faults: isImage ? [] : labelFaults(figure),
    };
  });
}

// For an SVG file that is open by itself.
function measureFile() {
  const root = document.documentElement, error = document.querySelector("parsererror div");
  if (!error && root instanceof SVGSVGElement) return labelFaults(root);
  if (!error) return [{ kind: "no_namespace", what: "" }];
  return [{ kind: "malformed_svg", what: "", detail: error.textContent.trim() }];
}

function labelFaults(svg) {
  // One instant of an animation says nothing of what a reader sees.
  const moves = svg.querySelector("animate, animateTransform, animateMotion, set") ||
    svg.getAnimations({ subtree: true }).some((it) => it.effect.target.querySelector("text") || it.effect.target.closest("text"));
  if (moves || svg.closest("[aria-hidden=true]")) return [];
  const labels = [...svgLabels(svg), ...htmlLabels(svg)].filter(isLegible).slice(0, MAX_LABELS);
  return [cutLabels(svg, labels), overlappingLabels(labels), coveredLabels(svg, labels)]
    .flatMap((faults) => faults.slice(0, MAX_PER_KIND));
}

function isLegible({ element, text }) {
  const s = style(element), isDrawn = element instanceof SVGElement;
  const ink = isDrawn ? Number(s.fillOpacity) * (s.fill === "none" ? 0 : alpha(s.fill)) : alpha(s.color);
  const opacity = lineage(element).reduce((total, at) => total * Number(style(at).opacity), ink);
  return /[\p{L}\p{N}]/u.test(text) && opacity > 0.35 && isShown(element) &&
    !element.closest("defs, symbol, mask, clipPath, pattern, marker");
}

// A label is one line of text. `corners` bound its ink on the screen, and turn with it.
function label(element, text, line, anchor, matrix) {
  const latin = text.replace(/[^ -\u052f]/g, "").length / text.length;
  const spare = wide(line) * FONT_ALLOWANCE * latin, height = tall(line);
  const share = { start: 0, middle: 0.5, end: 1 }[anchor];
  const edge = Math.min(height / 8, wide(line) / 4);
  const left = line.left + spare * share + edge, right = line.right - spare * (1 - share) - edge;
  const top = line.top + height * 0.33, bottom = line.bottom - height * 0.27;
  const corners = [[left, top], [right, top], [right, bottom], [left, bottom]]
    .map(([x, y]) => new DOMPoint(x, y).matrixTransform(matrix));
  return { element, text: text.trim().replace(/\s+/g, " "), corners };
}

function svgLabels(svg) {
  return [...svg.querySelectorAll("text")].flatMap((element) => {
    if (element.querySelector("textPath") || !element.getClientRects().length) return [];
    const anchor = style(element.querySelector("tspan") ?? element).textAnchor;
    return linesOf(element).map((line) =>
      label(element, element.textContent, line, anchor, element.getScreenCTM()));
  });
}

function linesOf(text) {
  const lines = [];
  for (let n = 0, count = text.getNumberOfChars(); n < count; n++) {
    const { x, y, width, height } = text.getExtentOfChar(n), last = lines.at(-1);
    if (!width) continue;
    const goesOn = last && Math.abs(y - last.top) < height / 4 &&
      x <= last.right + height && x + width >= last.left - height;
    if (!goesOn) lines.push({ left: x, right: x + width, top: y, bottom: y + height });
    else Object.assign(last, { left: Math.min(last.left, x), right: Math.max(last.right, x + width) });
  }
  return lines;
}

// Mermaid and most drawing programs put their labels in HTML.
function htmlLabels(svg) {
  const labels = [], range = document.createRange();
  for (const holder of svg.querySelectorAll("foreignObject")) {
    const walker = document.createTreeWalker(holder, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const node = walker.currentNode, element = node.parentElement;
      if (!node.data.trim() || isTurned(element, holder)) continue;
      range.selectNodeContents(node);
      for (const line of range.getClientRects()) {
        labels.push(label(element, node.data, line, "middle", new DOMMatrix()));
      }
    }
  }
  return labels;
}

function isTurned(element, holder) {
  const turns = (matrix) => Math.abs(matrix?.b ?? 0) > 0.01;
  return turns(holder.getScreenCTM()) || lineage(element).some((at) =>
    holder.contains(at) && turns(new DOMMatrix(style(at).transform)));
}

// The part of the screen in which the picture shows. A file with no size of its own fills the
// window here, and is cut to its viewBox in a page.
function canvasOf(svg) {
  const view = svg.viewBox.baseVal;
  const isSized = ["width", "height"].every((side) => /^[\d.]+[a-z]*$/.test(svg.getAttribute(side) ?? ""));
  if (svg !== document.documentElement) return style(svg).overflow === "visible" ? null : box(svg);
  if (isSized) return box(svg);
  if (!view?.width) return null;
  const [from, to] = [[view.x, view.y], [view.x + view.width, view.y + view.height]]
    .map(([x, y]) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()));
  return { left: from.x, top: from.y, right: to.x, bottom: to.y };
}

function cutLabels(svg, labels) {
  const canvas = canvasOf(svg);
  const isOut = ({ x, y }) =>
    x < canvas.left - 1 || x > canvas.right + 1 || y < canvas.top - 1 || y > canvas.bottom + 1;
  // A chart keeps what lies beyond its axes, and hides it with a clip path.
  const isHidden = ({ element, corners }) => corners.every(isOut) && isMasked(element);
  return labels.filter((one) => canvas && one.corners.some(isOut) && !isHidden(one))
    .map(({ text }) => ({ kind: "label_cut", what: "", text: text.slice(0, 60) }));
}

const isMasked = (element) =>
  lineage(element).some((at) => style(at).clipPath !== "none" || style(at).maskImage !== "none");

// Two rectangles are apart if a line along one of their sides separates them.
function intersect(a, b) {
  return [a, b].every(([p, q, r]) => [[p, q], [q, r]].every(([from, to]) => {
    const [one, two] = [a, b].map((corners) =>
      corners.map(({ x, y }) => x * (to.x - from.x) + y * (to.y - from.y)));
    return Math.max(...one) > Math.min(...two) && Math.max(...two) > Math.min(...one);
  }));
}

const distance = (p, q) => Math.hypot(p.x - q.x, p.y - q.y);

// The same words, drawn twice in one place, are a shadow or an outline.
const isShadow = (a, b) =>
  a.text === b.text && distance(a.corners[0], b.corners[0]) < distance(a.corners[1], a.corners[2]);

function overlappingLabels(labels) {
  return labels.flatMap((one, n) => {
    const other = labels.slice(n + 1).find((two) =>
      two.element !== one.element && intersect(one.corners, two.corners) && !isShadow(one, two));
    if (!other) return [];
    return [{ kind: "overlap", what: other.text.slice(0, 60), text: one.text.slice(0, 60), detail: other.text.slice(0, 60) }];
  });
}

// A label that lies under a filled shape, which is drawn after it.
function coveredLabels(svg, labels) {
  const covers = [...svg.querySelectorAll(SHAPES)].filter(isCover).map((shape) => ({ shape, area: box(shape) }));
  const follows = (a, b) => a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING;
  const hides = ({ shape, area }, { x, y }) =>
    x > area.left && x < area.right && y > area.top && y < area.bottom &&
    shape.isPointInFill(new DOMPoint(x, y).matrixTransform(shape.getScreenCTM().inverse()));
  return labels.flatMap((one, n) => {
    const [from, , to] = one.corners;
    const spots = [0.1, 0.3, 0.5, 0.7, 0.9].map((part) =>
      ({ x: from.x + (to.x - from.x) * part, y: from.y + (to.y - from.y) * part }));
    const cover = covers.find((it) =>
      spots.filter((spot) => hides(it, spot)).length > 1 && follows(one.element, it.shape));
    if (!cover || labels.some((two, m) => m !== n && isShadow(one, two))) return [];
    return [{ kind: "covered", what: "", text: one.text.slice(0, 60), detail: `<${cover.shape.localName}>` }];
  });
}

function isCover(shape) {
  const s = style(shape);
  return s.fill.startsWith("rgb") && alpha(s.fill) * Number(s.fillOpacity) > 0.9 && isSolid(box(shape)) &&
    lineage(shape).every((at) => Number(style(at).opacity) > 0.9 && style(at).mixBlendMode === "normal") &&
    isShown(shape) && !isMasked(shape) && !shape.closest("defs, symbol, mask, clipPath, pattern, marker");
}
