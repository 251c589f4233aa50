"use strict";

const main = document.querySelector("main");
const offline = document.getElementById("offline");

// The token is kept in local storage, which no server on another port can read. A cookie would go
// to them all. An address without the token gets a locked page, which then asks again with it.
const here = new URL(location.href);
const isLocked = "locked" in document.documentElement.dataset;
const token = here.searchParams.get("token") ?? localStorage.getItem("token");

function withToken(address) {
  const url = new URL(address, location.href);
  url.searchParams.set("token", token);
  return url;
}

if (here.searchParams.has("token")) {
  if (!isLocked) localStorage.setItem("token", token);
  here.searchParams.delete("token");
  history.replaceState(null, "", here);
} else if (isLocked && token) {
  document.body.hidden = true;
  location.replace(withToken(here));
}
const authorization = { Authorization: `Bearer ${token}` };

// Change only what differs, so that focus, scrolling and opened parts survive an update.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" && "touched" in old) continue;
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== fresh.getAttribute(name)) {
      old.setAttribute(name, fresh.getAttribute(name));
    }
  }
  morphChildren(old, fresh);
}

// A child with an id is looked for among its siblings. Others are matched where they stand.
function morphChildren(old, fresh) {
  let next = old.firstChild;
  for (const node of [...fresh.childNodes]) {
    let twin = next;
    const isTwin = () => twin.nodeName === node.nodeName && twin.id === node.id;
    while (twin && !isTwin()) twin = node.id ? twin.nextSibling : null;
    if (!twin) {
      old.insertBefore(node, next);
      continue;
    }
    while (next !== twin) next = removed(next);
    next = twin.nextSibling;
    morph(twin, node);
  }
  while (next) next = removed(next);
}

function removed(node) {
  const after = node.nextSibling;
  node.remove();
  return after;
}

// One fetch at a time, and at most one more waiting: a busy run must not pile them up.
let queue = Promise.resolve();
let waiting = false;
function refresh() {
  if (!waiting) queue = queue.then(load).catch(() => (offline.hidden = false));
  waiting = true;
  return queue;
}

async function load() {
  waiting = false;
  const response = await fetch(location.href, { headers: authorization });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  morph(main, page.querySelector("main"));
  document.title = page.title;
  offline.hidden = true;
}

// A browser allows few connections to one host, so a hidden tab gives its own up.
let source;
const events = main.dataset.events;
function follow() {
  source?.close();
  if (document.hidden || !events) return;
  source = new EventSource(withToken(events));
  source.onopen = () => (offline.hidden = true);
  source.onerror = () => (offline.hidden = false);
  source.onmessage = ({ data }) => data !== main.dataset.version && refresh();
}

// Commands in a sentence stand between backticks.
function prose(text) {
  const code = (textContent) => Object.assign(document.createElement("code"), { textContent });
  return text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? code(piece) : piece));
}

async function post(url, body, button, complaint) {
  button.disabled = true;
  try {
    const headers = { ...authorization, "Content-Type": "application/json" };
    const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
    complaint.replaceChildren(...(response.ok ? [] : prose((await response.json()).detail)));
  } catch {
    complaint.textContent = offline.textContent;
  }
  button.disabled = false;
  complaint.hidden = !complaint.textContent;
  await refresh();
  return complaint.hidden;
}

function remember(name, value) {
  document.cookie = `arena-${name}=${value}; path=/; max-age=31536000; samesite=lax`;
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  remember("theme", root.dataset.theme);
}

document.addEventListener("click", (event) => {
  const { target } = event;
  const link = target.closest("a[href]");
  // This spares the locked page. A file's link carries a key of its own.
  if (link && !link.search.includes("key=") && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    location.assign(withToken(link.href));
  }
  const summary = target.closest("summary");
  if (summary) summary.parentNode.touched = true;
  target.closest(".toast")?.toggleAttribute("hidden", true);
  const button = target.closest("button");
  if (!button) return;
  const { post: url, opens, language } = button.dataset;
  if (url) post(url, undefined, button, document.getElementById("failure"));
  if (opens) document.getElementById(opens).showModal();
  if ("closes" in button.dataset) button.closest("dialog").close();
  if (button.id === "theme") switchTheme();
  if (language) {
    remember("language", language);
    location.replace(withToken(location.href));
  }
});

function search(words) {
  const url = new URL(location.href);
  url.searchParams.delete("before");
  if (words) url.searchParams.set("q", words);
  else url.searchParams.delete("q");
  history.replaceState(null, "", url);
  refresh();
}

let typing;
document.addEventListener("input", ({ target }) => {
  if (target.type !== "search") return;
  clearTimeout(typing);
  typing = setTimeout(() => search(target.value), 150);
});

// A form is cleared only once the server has its words, so a failure loses none.
document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  if (!form.dataset.url) return search(form.elements.q.value);
  const body = Object.fromEntries(new FormData(form));
  const { name, value } = event.submitter;
  if (name) body[name] = value;
  const complaint = form.querySelector(".error") ?? document.getElementById("failure");
  if (await post(form.dataset.url, body, event.submitter, complaint)) {
    form.reset();
    form.closest("dialog")?.close();
  }
});

document.addEventListener("visibilitychange", follow);
addEventListener("pageshow", follow);
addEventListener("pagehide", () => source?.close());
