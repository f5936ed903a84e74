// A menu of files. The kernel makes one only when it is chosen.
function render(model, el) {
  const menu = el.appendChild(document.createElement("select"));
  let wanted; // so that of several views of this widget, only the one that asked saves the file
  function draw() {
    menu.replaceChildren(...["Download…", ...model.get("names")].map((name) => new Option(name)));
    Object.assign(menu, { disabled: !model.get("names").length, ariaLabel: "Download" });
  }
  menu.onchange = () => {
    model.send((wanted = menu.value));
    menu.selectedIndex = 0;
  };
  model.on("msg:custom", (name, [content]) => {
    if (name !== wanted) return;
    const href = URL.createObjectURL(new Blob([content]));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(URL.revokeObjectURL, 60_000, href);
    wanted = undefined;
  });
  model.on("change:names", draw);
  draw();
}
