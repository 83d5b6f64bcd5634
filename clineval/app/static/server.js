// Requests go to the server one at a time, in the order in which the user made them.

import { morph } from "./morph.js";

export const page = () => document.getElementById("page");
const LOST = "clineval does not answer. If its window was closed, start it again and open the new address.";
let queue = Promise.resolve();
let waiting = 0;

export function notify(text) {
  const notice = document.getElementById("notice");
  notice.textContent = text;
  notice.hidden = !text;
}

export function inTurn(work) {
  waiting += 1;
  document.body.setAttribute("aria-busy", "true");
  queue = queue
    .then(work)
    .catch(() => notify(LOST))
    .finally(() => {
      waiting -= 1;
      if (!waiting) document.body?.removeAttribute("aria-busy");
    });
  return queue;
}

export async function show(address = location.href, { remember = true } = {}) {
  const response = await fetch(address);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const next = fresh.getElementById("page");
  if (!next) throw new Error("not our page");
  document.title = fresh.title;
  if (remember && response.url !== location.href.split("#")[0]) history.pushState(null, "", response.url);
  if (next.dataset.step === page().dataset.step) {
    const focused = document.activeElement;
    morph(page(), next);
    if (document.activeElement === document.body) {
      (focused.isConnected ? focused : document.getElementById("content")).focus({ preventScroll: true });
    }
  } else {
    page().replaceWith(next);
    scrollTo(0, 0);
    document.getElementById("content").focus({ preventScroll: true });
  }
}

export async function post(address, body) {
  notify("");
  const response = await fetch(address, { method: "POST", body });
  if (response.status === 413) return notify(JSON.parse(page().dataset.limits).message);
  const answer = await response.json();
  if (answer.confirm) return confirm(answer.confirm) && post(address, new URLSearchParams({ sure: "yes" }));
  if (answer.stopped) return document.body.replaceChildren(document.getElementById("stopped").content);
  return show(answer.go ?? undefined);
}

// The page follows the work that goes on in the server, and changes made in another tab.
export async function follow() {
  if (!page()) return;
  try {
    const status = await (await fetch(page().dataset.status)).json();
    if (document.getElementById("notice").textContent === LOST) notify("");
    if (status.stamp !== page().dataset.stamp && !waiting) await inTurn(() => show());
    else if (status.step && document.getElementById("task")) {
      const task = document.getElementById("task");
      if (task.textContent !== status.step) task.textContent = status.step;
      document.getElementById("share").value = status.share;
    }
  } catch {
    if (page()) notify(LOST);
  }
  const since = Date.now();
  const timer = setInterval(() => {
    if (page()?.hasAttribute("data-working") || Date.now() - since > 1500) {
      clearInterval(timer);
      follow();
    }
  }, 100);
}
