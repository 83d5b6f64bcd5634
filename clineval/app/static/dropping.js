// Files and folders, dropped anywhere on the page or chosen in the browser's dialogue.

import { inTurn, notify, page, post } from "./server.js";

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const reader = entry.createReader();
  const found = [];
  // A browser hands over a large folder in batches.
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const each of batch.filter(({ name }) => !name.startsWith("."))) found.push(...(await filesIn(each)));
  }
  return found;
}

async function upload(named) {
  const limits = JSON.parse(page().dataset.limits);
  const bytes = named.reduce((sum, [, file]) => sum + file.size, 0);
  if (bytes > limits.bytes || named.length > limits.files) return notify(limits.message);
  const body = new FormData();
  for (const [name, file] of named) {
    try {
      await file.slice(0, 1).arrayBuffer();
    } catch {
      return notify(`${name} cannot be opened. If it is open in another program, close it and drop it again.`);
    }
    body.append("files", file, name);
  }
  await post(page().dataset.drop, body);
  document.getElementById("correction")?.scrollIntoView({ block: "nearest" });
}

const veil = document.getElementById("dropping");
const hasFiles = (event) => event.dataTransfer.types.includes("Files");

addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  veil.hidden = false;
});
addEventListener("dragleave", (event) => {
  if (!event.relatedTarget) veil.hidden = true;
});
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  veil.hidden = true;
  const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
  const found = items.map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesIn(entry) : [[file.name, file]];
  });
  inTurn(async () => upload((await Promise.all(found)).flat()));
});
addEventListener("change", ({ target }) => {
  if (target.type !== "file" || !target.files.length) return;
  const named = [...target.files].map((file) => [file.webkitRelativePath || file.name, file]);
  inTurn(() => upload(named)).then(() => (target.value = ""));
});
