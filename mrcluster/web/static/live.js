// Keeps a page whose <main> has `data-live` up to date, by fetching it again while it is in view.
// Only what differs is touched, so that selections, scrolling and open menus survive.
"use strict";

const LEAST_PAUSE_MS = 1000;
const TIMEOUT_MS = 70000;
const OFFLINE = "The web server does not answer. This page shows its last word, and keeps trying.";

function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeName !== fresh.nodeName) return shown.replaceWith(fresh);
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const before = [...shown.childNodes];
  const after = [...fresh.childNodes];
  after.forEach((node, at) => (before[at] ? patch(before[at], node) : shown.append(node)));
  before.slice(after.length).forEach((node) => node.remove());
}

async function refresh(main) {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (response.status === 401) return location.reload();
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  patch(main, page.querySelector("main"));
  document.title = page.title;
}

async function follow(main, offline) {
  let tookMs = 0;
  while (main.hasAttribute("data-live")) {
    // A page that is costly to make is asked for less often.
    await new Promise((go) => setTimeout(go, Math.min(LEAST_PAUSE_MS + 3 * tookMs, 5000)));
    while (document.hidden) {
      await new Promise((go) => document.addEventListener("visibilitychange", go, { once: true }));
    }
    const began = performance.now();
    offline.hidden = await refresh(main).then(() => true, () => false);
    offline.textContent = offline.hidden ? "" : OFFLINE;
    tookMs = performance.now() - began;
  }
}

follow(document.querySelector("main"), document.getElementById("offline"));
