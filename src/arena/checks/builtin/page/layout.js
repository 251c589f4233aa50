// Measures a loaded page. It looks at lines of text, since boxes overlap and overflow by design
// far more often than words do.

const SLACK = 2;
const MAX_PER_KIND = 100;
// Marp wraps each slide in an SVG, which is no figure.
const SLIDE_FRAME = "[data-marpit-svg]";
const FLOATING = "dialog, [popover], [role=dialog], [role=alertdialog], [role=menu], " +
  "[role=listbox], [role=tooltip], [aria-modal=true]";

const style = (element) => getComputedStyle(element);
const box = (element) => element.getBoundingClientRect();
const wide = (r) => r.right - r.left;
const tall = (r) => r.bottom - r.top;
const pause = (ms) => new Promise((done) => setTimeout(done, ms));
const common = (a, b) => ({
  left: Math.max(a.left, b.left), right: Math.min(a.right, b.right),
  top: Math.max(a.top, b.top), bottom: Math.min(a.bottom, b.bottom),
});
const isSolid = (r) => wide(r) > SLACK && tall(r) > SLACK;
const alike = (a, b) => Math.abs(a - b) <= 0.1 * Math.max(a, b);

function lineage(element) {
  const chain = [];
  for (let at = element; at; at = at.parentElement) chain.push(at);
  return chain;
}

function alpha(colour) {
  const match = colour.match(/^rgba\(.*,\s*([\d.]+)\)$|\/\s*([\d.]+)\)$/);
  return match ? Number(match[1] ?? match[2]) : 1;
}

function describe(element, text = element.textContent) {
  const own = element.getAttribute("class")?.trim().split(/\s+/)[0];
  return {
    what: element.localName + (element.id ? `#${element.id}` : own ? `.${own}` : ""),
    text: text.trim().replace(/\s+/g, " ").slice(0, 60),
    html: element.cloneNode(false).outerHTML.replace(/<\/[^>]+>$/, "").slice(0, 200),
  };
}

// Scroll through once, so that lazy pictures load and sections that fade in have done so.
async function wake() {
  const height = Math.min(document.documentElement.scrollHeight, 20 * innerHeight);
  for (let top = innerHeight; top < height; top += innerHeight) {
    scrollTo({ top, behavior: "instant" });
    await pause(40);
  }
  scrollTo({ top: 0, behavior: "instant" });
  await Promise.race([document.fonts.ready, pause(2000)]);
}

function finishAnimations() {
  for (const animation of document.getAnimations()) {
    if (animation.playbackRate && animation.effect?.getComputedTiming().endTime < Infinity) {
      animation.finish();
    }
  }
}

function isShown(element) {
  const boxed = lineage(element).find((at) => style(at).display !== "contents");
  if (!boxed.checkVisibility({ visibilityProperty: true })) return false;
  let opacity = 1;
  for (const at of lineage(element)) {
    const s = style(at);
    opacity *= Number(s.opacity);
    if (/^rect\((\dpx,? ?){4}\)$/.test(s.clip) || /^inset\((50|100)%/.test(s.clipPath)) return false;
  }
  return opacity > 0.15;
}

// The body's overflow belongs to the window, unless the root has one of its own.
function windowStyle() {
  const root = style(document.documentElement);
  return root.overflow === "visible" && document.body ? style(document.body) : root;
}

// The boxes that cut an element off, innermost first. A positioned element escapes some.
function framesOf(element) {
  const frames = [];
  let position = "static";
  for (const at of lineage(element).slice(0, -1)) {
    const s = style(at);
    const holds = s.transform !== "none" || !["absolute", "fixed"].includes(position) ||
      (position === "absolute" && s.position !== "static");
    if (!holds) continue;
    position = s.position;
    const isWindow = at === document.body && style(at.parentElement).overflow === "visible";
    if (s.overflow !== "visible" && !isWindow && !["inline", "contents"].includes(s.display)) {
      frames.push({ element: at, rect: box(at), x: s.overflowX, y: s.overflowY });
    }
  }
  const { overflowX, overflowY } = windowStyle();
  const root = document.documentElement;
  const x = /hidden|clip/.test(overflowX) || position === "fixed" ? "hidden" : "visible";
  const y = /hidden|clip/.test(overflowY) ? "hidden" : "visible";
  const rect = { left: 0, top: 0, right: root.clientWidth, bottom: innerHeight };
  return [...frames, { element: root, rect, x, y }];
}

function within(rect, frame) {
  const cut = common(rect, frame.rect);
  const across = frame.x === "visible" ? rect : cut;
  const down = frame.y === "visible" ? rect : cut;
  return { left: across.left, right: across.right, top: down.top, bottom: down.bottom };
}

function readTexts() {
  const texts = [];
  const walker = document.createTreeWalker(document.documentElement, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  while (walker.nextNode()) {
    const node = walker.currentNode, element = node.parentElement;
    if (!node.data.trim() || element.closest("textarea, select") || !isShown(element)) continue;
    // The labels of a figure are measured in figures.js.
    if (element.closest(`svg:not(${SLIDE_FRAME})`)) continue;
    if (element.localName === "details" && !element.open) continue;
    range.selectNodeContents(node);
    // Ink fills about the middle of a line's box; tight headings overlap in the rest.
    const lines = [...range.getClientRects()].filter(isSolid).map((r) => ({
      left: r.left, right: r.right, top: r.top + r.height / 4, bottom: r.bottom - r.height / 4,
    }));
    const frames = framesOf(element);
    const seen = lines.map((line) => frames.reduce(within, line))
      .filter((r) => isSolid(r) && r.right > 0 && r.bottom > 0);
    if (lines.length) texts.push({ element, text: node.data, lines, frames, seen });
  }
  return texts;
}

function overflow(texts) {
  const root = document.scrollingElement ?? document.documentElement;
  const limit = document.documentElement.clientWidth, excess = root.scrollWidth - limit;
  if (excess <= SLACK || /hidden|clip/.test(windowStyle().overflowX)) return [];
  const sticksOut = (r) => r.right > limit + SLACK || (style(root).direction === "rtl" && r.left < 0);
  const element = [...document.querySelectorAll("body, body *")].find((at) =>
    sticksOut(box(at)) && framesOf(at).every((f) => f.element === at || f.x === "visible"));
  const culprit = element ?? texts.find((text) => text.seen.some(sticksOut))?.element ?? root;
  return [{ kind: "overflow", ...describe(culprit), detail: String(excess) }];
}

// Whether the author plainly meant the frame to hide part of the text.
function isMeantToHide(text, frame) {
  const between = lineage(text.element).filter((at) => frame.element.contains(at));
  return !isSolid(frame.rect) || between.some((at) => {
    const s = style(at);
    return s.textOverflow !== "clip" || s.webkitLineClamp !== "none" || s.maskImage !== "none" ||
      at.getAnimations().length > 0 || at.matches("[aria-hidden=true], [aria-expanded=false]") ||
      /carousel|slider|marquee/i.test(at.getAttribute("aria-roledescription") ?? "");
  });
}

// Text wholly below its frame is lost if it merely flowed there, and is no slide in waiting.
function flowedOut(text, frame) {
  const inner = lineage(text.element).filter((at) => at !== frame.element && frame.element.contains(at));
  const isPlaced = (at) => style(at).transform !== "none" || /absolute|fixed/.test(style(at).position);
  const isSlide = (at) => alike(tall(box(at)), tall(frame.rect)) && box(at).top > frame.rect.top + SLACK;
  return text.lines[0].top >= frame.rect.bottom && !inner.some((at) => isPlaced(at) || isSlide(at));
}

function cuttingFrame(text) {
  let across = true, down = true;
  for (const frame of text.frames) {
    // Past a scroll area, the reader can bring the text into view.
    across &&= !/auto|scroll/.test(frame.x);
    down &&= !/auto|scroll/.test(frame.y);
    const cut = { ...frame, x: across ? frame.x : "visible", y: down ? frame.y : "visible" };
    const left = text.lines.map((line) => within(line, cut));
    const loses = left.some((r, n) =>
      wide(r) < wide(text.lines[n]) - 2 * SLACK || tall(r) < tall(text.lines[n]) - SLACK);
    if (!loses) continue;
    const isLost = left.some(isSolid) || (down && flowedOut(text, frame));
    return isLost && !isMeantToHide(text, frame) ? frame : null;
  }
  return null;
}

function clipped(texts) {
  return texts.flatMap((text) => {
    const frame = cuttingFrame(text);
    return frame ? [{ kind: "clipped", ...describe(text.element, text.text), detail: describe(frame.element).what }] : [];
  });
}

// Whether two elements lie on separate layers by design: a bar that stays, a dialog, a stack.
function areLayered(a, b) {
  const branches = [[a, b], [b, a]].map(([own, other]) => lineage(own).filter((at) => !at.contains(other)));
  const isApart = (at) => {
    const s = style(at), turned = /^matrix\([^,]+, (?!0,)/.test(s.transform) || s.rotate !== "none";
    return /fixed|sticky/.test(s.position) || at.matches(FLOATING) || turned || s.backfaceVisibility === "hidden";
  };
  if (branches.flat().some(isApart)) return true;
  const [one, two] = branches.map((branch) => branch.at(-1));
  if (!one || !two) return false;
  const shared = common(box(one), box(two));
  return [one, two].some(isOpaque) &&
    [one, two].every((at) => alike(wide(shared), wide(box(at))) && alike(tall(shared), tall(box(at))));
}

function isOpaque(element) {
  const s = style(element);
  return alpha(s.backgroundColor) > 0.9 || s.backgroundImage !== "none";
}

function isDecoration({ element }) {
  const s = style(element);
  return element.closest("[aria-hidden=true], [inert], rt, math") !== null ||
    (alpha(s.color) < 0.2 && s.backgroundClip !== "text");
}

function overlaps(texts) {
  const lines = texts.flatMap((text) => text.seen.map((rect) => ({ text, rect })));
  lines.sort((a, b) => a.rect.top - b.rect.top);
  const found = new Map();
  lines.forEach(({ text, rect }, n) => {
    for (let m = n + 1; m < lines.length && lines[m].rect.top < rect.bottom; m++) {
      const other = lines[m].text, shared = common(rect, lines[m].rect);
      if (other.text === text.text || wide(shared) <= 2 * SLACK || tall(shared) <= SLACK) continue;
      if (found.size >= MAX_PER_KIND || areLayered(text.element, other.element)) continue;
      const detail = describe(other.element, other.text).text;
      found.set(text, { kind: "overlap", ...describe(text.element, text.text), detail });
    }
  });
  return [...found.values()];
}

// Text under a filled box that has been placed on top of it.
function covered(texts) {
  const covers = [...document.querySelectorAll("body *")].filter((at) =>
    /absolute|relative/.test(style(at).position) && alpha(style(at).backgroundColor) > 0.9 && isShown(at));
  const suspects = covers.flatMap((cover) => {
    const area = box(cover);
    return texts.filter((text) => !cover.contains(text.element)).flatMap((text) => {
      const spot = text.seen.map((line) => common(line, area)).find((r) => wide(r) > 12 && tall(r) > 5);
      return spot && !areLayered(text.element, cover) ? [{ cover, text, spot }] : [];
    });
  });
  const { scrollX: left, scrollY: top } = window;
  const found = suspects.slice(0, 200).filter(({ cover, spot }) => {
    scrollTo({ top: top + spot.top - innerHeight / 2, behavior: "instant" });
    const y = (spot.top + spot.bottom) / 2 + top - scrollY;
    return document.elementFromPoint((spot.left + spot.right) / 2, y) === cover;
  });
  scrollTo({ left, top, behavior: "instant" });
  return found.map(({ cover, text }) =>
    ({ kind: "covered", ...describe(text.element, text.text), detail: describe(cover).what }));
}

function isOnScreen(element) {
  return isSolid(common(box(element), { left: 0, top: 0, right: innerWidth, bottom: innerHeight }));
}

function measure() {
  finishAnimations();
  const texts = readTexts(), visible = texts.filter((text) => text.seen.length);
  const words = visible.filter((text) => !isDecoration(text));
  const drawn = [...document.querySelectorAll("body, body *")].some((at) =>
    (at.matches("img, svg, canvas, video, iframe, input, textarea, select") || at.shadowRoot || at.matches("body *") && isOpaque(at)) &&
    isShown(at) && isSolid(box(at)));
  const blank = visible.length || drawn ? [] : [{ kind: "blank", what: "" }];
  const slides = [...document.querySelectorAll(".slide, .slides > section, .deck > section, [data-slide], [data-marpit-svg]")];
  const onScreen = visible.filter(({ element, seen: [r] }) => slides.length > 1 &&
    element.contains(document.elementFromPoint((r.left + r.right) / 2, (r.top + r.bottom) / 2)));
  const root = document.documentElement;
  // Slides may differ in their figures alone.
  const pictured = figures().filter((at) => slides.length > 1 && isOnScreen(at));
  return {
    faults: [blank, overflow(texts), clipped(texts), overlaps(words), covered(words)]
      .flatMap((faults) => faults.slice(0, MAX_PER_KIND)),
    size: [root.clientWidth, Math.max(root.scrollHeight, innerHeight)],
    slides: slides.length > 1,
    text: [...onScreen.map(({ text }) => text), ...pictured.map((at) => at.currentSrc ?? at.textContent)].join(),
    fits_phones: document.querySelector("meta[name=viewport]") !== null,
  };
}
