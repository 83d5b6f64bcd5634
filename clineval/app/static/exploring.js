// What needs no server: the slider, menus that fill in a field, and the keys in the matrix.

addEventListener("input", ({ target }) => {
  if (target.dataset.steps) {
    const step = JSON.parse(target.dataset.steps)[target.value];
    for (const output of target.form.querySelectorAll("output")) output.textContent = step[output.dataset.shows];
    target.form.elements.cut_off.value = step[0];
    target.setAttribute("aria-valuetext", step[0]);
  } else if (target.dataset.inserts) {
    const field = document.getElementById(target.dataset.inserts);
    field.value += target.value;
    target.value = "";
    field.focus();
  } else if (target.dataset.suggests) {
    const values = JSON.parse(target.selectedOptions[0].dataset.values ?? "[]");
    document.getElementById(target.dataset.suggests).replaceChildren(...values.map((each) => new Option(each)));
  }
});

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// The matrix is one stop for Tab. An arrow goes to the next cell that has cases.
function move(button, [down, across]) {
  const { rows } = button.closest("tbody");
  const cell = button.closest("td, th");
  let [row, column] = [cell.parentElement.sectionRowIndex, cell.cellIndex];
  for (let next; (next = rows[(row += down)]?.cells[(column += across)]); ) {
    if (next.firstElementChild) return next.firstElementChild.focus();
  }
}

addEventListener("focusin", ({ target }) => {
  const table = target.closest?.("[data-arrows]");
  if (!table) return;
  for (const earlier of table.querySelectorAll("[tabindex='0']")) earlier.tabIndex = -1;
  target.tabIndex = 0;
});

addEventListener("keydown", (event) => {
  if (event.key in ARROWS && event.target.closest("[data-arrows]")) {
    event.preventDefault();
    move(event.target, ARROWS[event.key]);
  } else if (event.key === "Escape") {
    const viewer = document.querySelector("#viewer[open]");
    if (viewer) viewer.open = false;
    else document.getElementById("close-cases")?.requestSubmit();
  }
});
