// Shows a Graph with vis-network (MIT licence, © Almende B.V. and the vis.js contributors), in a page or in a widget.
// Users' text only ever reaches fillText and textContent; the legend is SVG that shapes.py has escaped.

const packed = new Blob([Uint8Array.from(atob(PACKED_VIS), (letter) => letter.charCodeAt(0))]);
const { vis } = new Function("vis", `const exports = vis, module = {};
  ${await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).text()}
  return { vis };`)({});

const OPTIONS = {
  physics: false,
  layout: { improvedLayout: false },
  interaction: { zoomView: false, selectConnectedEdges: false }, // the wheel scrolls the page
  edges: { smooth: false, chosen: false, font: { size: 12 } },
};

/** Put a viewer in an element. `onPick(node, state)` hears of clicks on a node, with the state if a bar was hit. */
function mount(element, onPick) {
  element.innerHTML = `<style>${STYLE}</style><div class="bnlab-graph"><header><div></div><nav>
    <button title="Zoom in (Ctrl + wheel)">+</button><button title="Zoom out">−</button>
    <button title="Show all of it">Fit</button></nav></header><div class="stage"></div><aside hidden></aside></div>`;
  const [root, caption, stage, tooltip] = [".bnlab-graph", "header div", ".stage", "aside"].map((selector) =>
    element.querySelector(selector));
  const nodes = new vis.DataSet(), edges = new vis.DataSet();
  const network = new vis.Network(stage, { nodes, edges }, { ...OPTIONS, nodes: { ctxRenderer: drawNode } });
  let scene, theme = {}, hovered;

  // A shape is a Path or a Text of shapes.py, as an array.
  function paint(context, shapes, x, y, fade) {
    for (const shape of shapes) {
      context.save();
      context.translate(x, y);
      if (typeof shape[1] === "number") {
        const [text, left, middle, size, anchor, bold, fill] = shape;
        context.font = `${bold ? "bold " : ""}${size}px ${scene.frame.look.font}`;
        Object.assign(context, { textAlign: anchor.replace("middle", "center"), textBaseline: "alphabetic" });
        Object.assign(context, { fillStyle: theme[fill] ?? fill, globalAlpha: fade });
        context.fillText(text, left, middle + 0.35 * size);
      } else {
        const [path, fill, stroke, width, dash, opacity] = shape;
        Object.assign(context, { fillStyle: theme[fill] ?? fill, strokeStyle: stroke, lineWidth: width });
        context.globalAlpha = opacity * fade;
        context.setLineDash(dash ? dash.split(" ") : []);
        if (fill !== "none") context.fill(new Path2D(path));
        if (stroke !== "none") context.stroke(new Path2D(path));
      }
      context.restore();
    }
  }

  function drawNode({ ctx, id, x, y }) {
    const { shapes, box: [width, height] } = nodes.get(id);
    return { drawNode: () => paint(ctx, shapes, x, y, 1), nodeDimensions: { width, height } };
  }

  const routed = () => edges.get({ filter: (edge) => edge.hidden });

  network.on("beforeDrawing", (context) => {
    if (!scene) return;
    const { color, backgroundColor } = getComputedStyle(root);
    theme = { [scene.frame.look.ink]: color, [scene.frame.look.paper]: backgroundColor };
    for (const edge of routed()) {
      const near = !hovered || hovered.shapes === edge.shapes || (hovered.box && [edge.from, edge.to].includes(hovered.id));
      paint(context, edge.shapes, 0, 0, near ? 1 : 0.3);
    }
  });

  // A dragged node leaves its routes behind, so vis draws its edges straight.
  network.on("dragStart", ({ nodes: [id] }) => {
    if (id !== undefined) edges.update(network.getConnectedEdges(id).map((id) => ({ id, hidden: false })));
  });

  network.on("click", ({ pointer }) => {
    const node = nodes.get(network.getNodeAt(pointer.DOM) ?? -1), { title, row } = scene.frame.look;
    if (!node || !onPick) return;
    const depth = pointer.canvas.y - network.getPosition(node.id).y + node.box[1] / 2;
    onPick(node.id, node.states[Math.floor((depth - title) / row)] ?? null);
  });

  const probe = document.createElement("canvas").getContext("2d");
  probe.lineWidth = 10;

  function itemAt(pointer) {
    const { x, y } = network.DOMtoCanvas(pointer);
    const touches = ([path, fill]) => typeof fill === "string" && probe.isPointInStroke(new Path2D(path), x, y);
    return nodes.get(network.getNodeAt(pointer) ?? -1) ?? routed().find((edge) => edge.shapes.some(touches))
      ?? edges.get(network.getEdgeAt(pointer) ?? -1);
  }

  function hover(item, event) {
    if (item?.id !== hovered?.id) network.body.emitter.emit("_requestRedraw");
    hovered = item;
    tooltip.hidden = !item;
    stage.style.cursor = item?.box && onPick ? "pointer" : "";
    if (!item) return;
    tooltip.innerHTML = "<p></p><table></table>";
    tooltip.firstChild.textContent = item.tip.text;
    for (const cells of item.tip.rows) {
      const row = tooltip.lastChild.insertRow(), colSpan = item.tip.rows[0].length - cells.length + 1;
      for (const textContent of cells) Object.assign(row.insertCell(), { textContent, colSpan });
    }
    const frame = root.getBoundingClientRect();
    const beside = (at, size, room) => `${Math.max(0, at + 16 + size < room ? at + 16 : at - 16 - size)}px`;
    tooltip.style.left = beside(event.clientX - frame.left, tooltip.offsetWidth, frame.width);
    tooltip.style.top = beside(event.clientY - frame.top, tooltip.offsetHeight, frame.height);
  }

  function fit() {
    if (!scene || !stage.clientWidth || !stage.clientHeight) return;
    const [width, height] = scene.frame.size;
    network.setSize("100%", "100%");
    const scale = Math.min(stage.clientWidth / width, stage.clientHeight / height, 1.3);
    network.moveTo({ position: { x: width / 2, y: height / 2 }, scale });
  }

  const zoom = (factor) => network.moveTo({ scale: network.getScale() * factor });
  const [closer, further, whole] = root.querySelectorAll("button");
  [closer.onclick, further.onclick, whole.onclick] = [() => zoom(1.3), () => zoom(1 / 1.3), fit];
  stage.onmousemove = (event) => hover(event.buttons ? null : itemAt({ x: event.offsetX, y: event.offsetY }), event);
  stage.onmouseleave = () => hover(null);
  stage.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(event.deltaY < 0 ? 1.1 : 1 / 1.1);
  };

  const redraw = () => network.redraw(), scheme = matchMedia("(prefers-color-scheme: dark)");
  const resizes = new ResizeObserver(fit), themes = new MutationObserver(redraw);
  resizes.observe(stage);
  themes.observe(document.body, { attributeFilter: ["data-jp-theme-name"] });
  scheme.addEventListener("change", redraw);

  return {
    network,
    /** Show a scene. The zoom stays if the nodes are where they were, as they are when only evidence changes. */
    show(next) {
      const outline = ({ nodes, edges }) => `${nodes.map(({ x, y, box }) => [x, y, box])} ${edges.map((e) => [e.from, e.to])}`;
      const isNew = !scene || outline(scene) !== outline(next);
      scene = next;
      caption.innerHTML = `<p></p>${scene.frame.legend.join("")}`;
      caption.firstChild.textContent = scene.frame.note;
      hover(null);
      if (isNew) {
        edges.clear();
        nodes.clear();
        nodes.add(scene.nodes);
        fit();
        redraw(); // vis learns a custom node's size by drawing it, and uses it from the next update on
      }
      nodes.update(scene.nodes);
      edges.update(scene.edges.map((edge, id) => ({ ...edge, id: `edge ${id}`, hidden: true })));
      stage.ariaLabel = `A graph of ${scene.nodes.map((node) => node.label).join(", ")}`;
    },
    close() {
      resizes.disconnect();
      themes.disconnect();
      scheme.removeEventListener("change", redraw);
      network.destroy();
    },
  };
}
