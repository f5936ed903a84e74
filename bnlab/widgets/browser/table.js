// A table of text. A cell that is a list shows as chips. If `selectable`, a click on a row selects it or lets it go.
function render(model, el) {
  const chip = (textContent) => Object.assign(document.createElement("span"), { textContent });
  const selectable = () => [...el.querySelectorAll("tr[tabindex]")];

  function draw() {
    el.innerHTML = "<table></table>";
    model.get("rows").forEach((cells, i) => {
      const row = el.firstChild.insertRow();
      for (const cell of cells) {
        row.appendChild(document.createElement(i ? "td" : "th")).append(...(Array.isArray(cell) ? cell.map(chip) : [cell]));
      }
      if (i === 0 || cells.length === 1 || !model.get("selectable")) return;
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
    });
    mark();
  }

  const mark = () => selectable().forEach((row, i) => (row.ariaSelected = model.get("selected") === i));
  model.on("change:rows", draw);
  model.on("change:selected", mark);
  draw();
}
