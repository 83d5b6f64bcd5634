// Make the page like a newer one from the server, keeping the focus, the scroll and what is half typed.

const isAlike = (one, other) => one.nodeName === other.nodeName && (one.id ?? "") === (other.id ?? "");

function copyAttributes(old, fresh) {
  // Whether something is unfolded, and which cell the arrow keys are on, is for the user to say.
  const kept = old.nodeName === "DETAILS" ? "open" : old.closest("[data-arrows]") ? "tabindex" : "";
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && name !== kept) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    const isTheUsers = name === "tabindex" && kept === name && old.hasAttribute(name);
    if (old.getAttribute(name) !== value && !isTheUsers) old.setAttribute(name, value);
  }
}

function copyChildren(old, fresh) {
  const ids = new Set([...fresh.children].map((each) => each.id));
  for (const gone of [...old.children].filter((each) => each.id && !ids.has(each.id))) gone.remove();
  const byId = new Map([...old.children].filter((each) => each.id).map((each) => [each.id, each]));
  let next = old.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    while (next && !next.id && !isAlike(next, wanted) && (wanted.id || wanted.nodeType === Node.ELEMENT_NODE)) {
      const unwanted = next;
      next = next.nextSibling;
      unwanted.remove();
    }
    const match = wanted.id ? byId.get(wanted.id) : next;
    if (!match || !isAlike(match, wanted)) {
      old.insertBefore(wanted, next);
      continue;
    }
    if (match === next) next = next.nextSibling;
    else old.insertBefore(match, next);
    morph(match, wanted);
  }
  while (next) {
    const unwanted = next;
    next = next.nextSibling;
    unwanted.remove();
  }
}

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  const isControl = old.matches("input:not([type=file]), select, textarea");
  const { value, checked } = fresh;
  // A menu that is only half of its form waits for a button, and keeps its choice until the server's changes.
  const waits = isControl && !old.form?.matches("[data-auto], [data-typing]") && old.isEqualNode(fresh);
  copyAttributes(old, fresh);
  copyChildren(old, fresh);
  if (isControl && !waits && !old.isUnsent) {
    if (old.type === "checkbox") old.checked = checked;
    // The server drops a space at the end, after which the next word is about to be typed.
    else if (old === document.activeElement ? old.value.trim() !== value.trim() : old.value !== value) old.value = value;
  }
}
