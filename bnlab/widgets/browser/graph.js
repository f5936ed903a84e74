// A Graph in a widget. The plots' viewer.js, which defines `mount`, is put before this.
async function render(model, el, signal) {
  const frame = el.appendChild(document.createElement("div"));
  frame.hidden = true;
  if (!model.get("scene")) await new Promise((resolve) => model.on("change:scene", resolve));
  const viewer = await mount(frame, {
    readable: true,
    onPick: model.get("has_bars") && ((node, state) => model.send({ node, state })),
    onEdit: (action, source, target) => model.send({ action, source, target }),
  });
  function show() {
    const scene = model.get("scene");
    frame.hidden = !scene;
    if (!scene) return;
    // In a narrow column the graph shrinks and needs less height, until its text would be too small.
    const [width, height] = scene.frame.size, needed = `max(${(100 * height) / width}cqw, ${0.85 * height}px)`;
    frame.style.setProperty("--height", `clamp(${model.get("least")}px, min(${needed}, ${1.15 * height}px), 640px)`);
    viewer.show(scene);
  }
  if (signal.aborted) return viewer.close();
  signal.addEventListener("abort", viewer.close);
  model.on("change:scene", show);
  show();
  el.network = viewer.network;
}
