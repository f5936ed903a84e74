// A table of text. A cell that is a list shows as chips. If `selectable`, a click on a row selects it or lets it go.
const FIRST_ROWS = 200, FIRST_CHIPS = 12; // a button shows the rest

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** The elements for the first items, and a button that puts those for the rest in its own place. */
function firstOf(items, count, make, around = (button) => button) {
  if (items.length <= count + 1) return items.map(make);
  const textContent = `Show ${(items.length - count).toLocaleString("en")} more`;
  const onclick = () => more.replaceWith(...items.slice(count).map((item, i) => make(item, count + i)));
  const more = around(element("button", { className: "jupyter-button", textContent, onclick }));
  return [...items.slice(0, count).map(make), more];
}

function content(cell) {
  if (Array.isArray(cell)) return firstOf(cell, FIRST_CHIPS, (textContent) => element("span", { textContent }));
  return [cell.title ? element("abbr", { textContent: cell.text, title: cell.title }) : cell];
}

function render(model, el) {
  const selectable = () => [...el.querySelectorAll("tr[tabindex]")];

  function makeRow(cells, i) {
    const row = element("tr");
    for (const cell of cells) row.appendChild(element(i ? "td" : "th")).append(...content(cell));
    if (i === 0 || !model.get("selectable")) return row;
    row.tabIndex = 0;
    row.onclick = () => {
      model.set("selected", model.get("selected") === i - 1 ? null : i - 1);
      model.save_changes();
    };
    row.onkeydown = (event) => {
      if (event.key === "Enter" || event.key === " ") row.click();
      else if (event.key === "ArrowDown") selectable()[i]?.focus();
      else if (event.key === "ArrowUp") selectable()[i - 2]?.focus();
      else return;
      event.preventDefault();
    };
    return row;
  }

  function inRow(button) {
    const row = element("tr");
    row.insertCell().append(button);
    return row;
  }

  function draw() {
    el.innerHTML = "<table><tbody></tbody></table>";
    el.querySelector("tbody").append(...firstOf(model.get("rows"), FIRST_ROWS + 1, makeRow, inRow));
    mark();
  }

  const mark = () => selectable().forEach((row, i) => (row.ariaSelected = model.get("selected") === i));
  model.on("change:rows", draw);
  model.on("change:selected", mark);
  draw();
}
