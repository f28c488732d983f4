// Keeps the page current: fetches its address again and patches only what differs, so that
// scroll, focus, selection and open sections stay. The templates steer it with attributes:
//
//   id, data-key   identify an element among its siblings
//   data-own       an element that belongs to the scripts, and is never patched
//   data-in-place  links that change this page without leaving it
//   data-refresh   the milliseconds between fetches, if not the usual
"use strict";

const liveButton = document.getElementById("live");
const offline = document.getElementById("offline");
const clock = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });

let paused = false;
let shownAt = new Date();
let timer, request, typing;

function keyOf(node) {
  return node.nodeType === Node.ELEMENT_NODE ? node.id || node.dataset.key : undefined;
}

function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if ("own" in old.dataset || old.isEqualNode(fresh)) return;
  // Whether a section is open is the reader's choice. So is what a field holds, which is not an attribute.
  if (old.localName === "details") fresh.open = old.open;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

function patchChildren(parent, freshParent) {
  const spare = Map.groupBy([...parent.childNodes], (node) => node.nodeName + " " + (keyOf(node) ?? ""));
  const wanted = [...freshParent.childNodes].map((fresh) => {
    const old = spare.get(fresh.nodeName + " " + (keyOf(fresh) ?? ""))?.shift();
    if (old) patch(old, fresh);
    return old ?? fresh;
  });
  // Moving an element would take its focus, so the others make way: first those that go, then the text between.
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    while (next && next !== node && next.nodeType === Node.TEXT_NODE && node.parentNode === parent) {
      const text = next;
      next = next.nextSibling;
      text.remove();
    }
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function showLocalTimes(page) {
  for (const time of page.querySelectorAll("time")) time.textContent = clock.format(new Date(time.dateTime));
}

function show(page) {
  const focused = document.activeElement;
  showLocalTimes(page);
  document.title = page.title;
  document.querySelector("base").setAttribute("href", page.querySelector("base").getAttribute("href"));
  patchChildren(document.body, page.body);
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  shownAt = new Date();
}

function warn(trouble) {
  offline.hidden = !trouble;
  offline.textContent = trouble && `${trouble} This is how things stood at ${clock.format(shownAt)}.`;
  document.documentElement.classList.toggle("offline", Boolean(trouble));
}

// asked says that the reader changed the address, so that what is shown is of no more use.
function receive({ status, response: page }, asked) {
  if (status === 401) return warn("The token is no longer accepted; reload to give another.");
  if (!page?.getElementById("live")) return warn("The gateway does not answer; trying again.");
  if (status >= 500 && !asked && !document.getElementById("problem")) return warn(page.querySelector("h1").textContent + "; trying again.");
  show(page);
  warn("");
}

function refresh(asked) {
  clearTimeout(timer);
  request?.abort();
  // XMLHttpRequest parses the answer itself, so no string is ever turned into HTML here.
  const mine = (request = new XMLHttpRequest());
  mine.open("GET", location.pathname + location.search);
  mine.responseType = "document";
  mine.timeout = 10000;
  mine.onload = mine.onerror = mine.ontimeout = () => {
    schedule();
    if (asked || !paused) receive(mine, asked);
  };
  mine.send();
}

function schedule() {
  clearTimeout(timer);
  if (!paused && !document.hidden) timer = setTimeout(refresh, document.querySelector("[data-refresh]")?.dataset.refresh ?? 2000);
}

function go(address) {
  const url = new URL(address, document.baseURI);
  const base = document.baseURI;
  history.replaceState(null, "", url.pathname + url.search);
  document.querySelector("base").href = base;
  refresh(true);
}

function applyFilters(form) {
  clearTimeout(typing);
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value !== ""));
  go(form.getAttribute("action") + (query.size ? "?" + query : ""));
}

addEventListener("input", ({ target }) => {
  if (!target.form?.matches(".filters")) return;
  clearTimeout(typing);
  typing = setTimeout(applyFilters, target.type === "search" ? 200 : 0, target.form);
});

addEventListener("submit", (event) => {
  if (!event.target.matches(".filters")) return;
  event.preventDefault();
  applyFilters(event.target);
});

addEventListener("click", (event) => {
  const menu = document.getElementById("partitions");
  if (!menu.contains(event.target)) menu.open = false;
  const link = event.target.closest("a[href]");
  if (!link?.closest("[data-in-place]") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.href);
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.getElementById("partitions").open = false;
  if (event.key !== "/" || event.target.matches("input, select")) return;
  event.preventDefault();
  (document.querySelector(".filters input[type=search]") ?? document.getElementById("ask")).focus();
});

document.addEventListener("visibilitychange", () => (document.hidden || paused ? schedule() : refresh()));

liveButton.hidden = false;
liveButton.addEventListener("click", () => {
  paused = !paused;
  liveButton.setAttribute("aria-pressed", !paused);
  liveButton.lastChild.textContent = paused ? "Paused" : "Live";
  if (paused) schedule();
  else refresh();
});

showLocalTimes(document);
schedule();
