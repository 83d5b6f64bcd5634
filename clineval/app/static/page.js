// Forms are sent without leaving the page: by a button, on a change (data-auto), or while typing (data-typing).

import "./dropping.js";
import "./exploring.js";
import { follow, inTurn, post, show } from "./server.js";

const TYPING_PAUSE = 600;
const SELF_SENDING = "[data-auto], [data-typing]";
const TEXT = "textarea, [type=text]";
const unsent = new Map(); // each form with a change that the server lacks, and its timer
let lastKey = { name: "", time: 0 };
let opener = null; // of the list of cases, to which the focus goes back

function send(form, submitter) {
  clearTimeout(unsent.get(form));
  unsent.delete(form);
  const [address, body] = [form.getAttribute("action"), new FormData(form, submitter)];
  const fields = [...form.elements].map((field) => [field, field.edits]);
  const settle = () => {
    // What was refused stays in its field to be corrected, as does what was typed since.
    const wasRefused = document.getElementById("refusal") !== null;
    for (const [field, edits] of fields) {
      if (field.edits !== edits) continue;
      if (wasRefused && field.isTyped && field.isUnsent) field.setCustomValidity("This is not in force.");
      else field.isUnsent = false;
    }
  };
  for (const [field] of fields) if (!field.isTyped && field.type !== "range") field.isUnsent = false;
  return inTurn(() => post(address, body).then(settle));
}

const sendAll = () => [...unsent.keys()].forEach((form) => send(form));

addEventListener("submit", async (event) => {
  event.preventDefault();
  const { target: form, submitter } = event;
  if (submitter?.ariaDisabled === "true") return;
  if (form.matches(SELF_SENDING)) return sendAll(); // Enter in a field, whose change may be on its way already
  sendAll();
  await send(form, submitter);
  if (submitter?.name === "cell") {
    opener = submitter;
    submitter.scrollIntoView({ block: "nearest" });
    if (submitter.matches(":focus-visible")) document.getElementById("cases-title")?.focus();
  } else if (form.id === "close-cases") opener?.focus();
  else if (form.closest("#viewer") && !document.getElementById("refusal")) form.closest("#viewer").open = false;
});

addEventListener("keydown", (event) => {
  lastKey = { name: event.key, time: event.timeStamp };
  if (event.key === "Enter" && event.target.matches("select") && unsent.has(event.target.form)) {
    event.preventDefault();
    send(event.target.form);
  } else if ((event.ctrlKey || event.metaKey) && /^[zy]$/i.test(event.key) && !event.target.matches(TEXT)) {
    event.preventDefault();
    document.getElementById(event.shiftKey || event.key === "y" ? "redo" : "undo").click();
  }
});

addEventListener("input", ({ target }) => {
  const { form } = target;
  if (!form?.matches(SELF_SENDING)) return;
  target.isTyped = target.matches(TEXT);
  target.isUnsent = true;
  target.setCustomValidity("");
  target.edits = (target.edits ?? 0) + 1;
  clearTimeout(unsent.get(form));
  unsent.set(form, form.matches("[data-typing]") ? setTimeout(() => send(form), TYPING_PAUSE) : 0);
});

addEventListener("change", (event) => {
  const { form } = event.target;
  if (!unsent.has(form)) return;
  // An arrow key passes through a menu's choices. Each would take a role from another column, so they wait.
  const isPassing = event.target.matches("select") && lastKey.name !== "Enter" && event.timeStamp - lastKey.time < 50;
  if (!isPassing || form.matches("[data-at-once]")) send(form);
});

addEventListener("focusout", ({ target }) => unsent.has(target.form) && send(target.form));

addEventListener("click", (event) => {
  const link = event.target.closest("a[data-go], a[download]");
  if (!link || !event.isTrusted || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  sendAll(); // first, so that a download holds what was just typed
  inTurn(() => (link.matches("[download]") ? link.click() : show(link.href)));
});

addEventListener("popstate", () => inTurn(() => show(location.href, { remember: false })));
addEventListener("pagehide", () => {
  for (const form of unsent.keys()) navigator.sendBeacon(form.getAttribute("action"), new FormData(form));
});

follow();
