// Shows a Graph with vis-network (MIT licence, © Almende B.V. and the vis.js contributors), in a page or in a widget.
// Users' text only ever reaches fillText and textContent; the legend is SVG that shapes.py has escaped.

async function unpackVis() {
  const packed = new Blob([Uint8Array.from(atob(PACKED_VIS), (letter) => letter.charCodeAt(0))]);
  const script = await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).text();
  return new Function("exports", `const module = {};\n${script}\nreturn exports;`)({});
}

const READABLE = 10; // pixels: the smallest text in the view that a widget opens on
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const OPTIONS = {
  autoResize: false,
  physics: false,
  layout: { improvedLayout: false },
  interaction: { zoomView: false, selectConnectedEdges: false }, // the wheel scrolls the page
  edges: { smooth: false, chosen: false, font: { size: 12 } },
};

/**
 * Put a viewer in an element.
 *
 * With `readable`, a graph that is too large to read opens on a part of itself.
 * `onPick(node, state)` hears of a click on a bar, or with the state null on a node's name.
 * `onEdit(action, source, target)` hears of two nodes that were clicked in turn, and of the actions in an edge's menu.
 */
async function mount(element, { readable, onPick, onEdit } = {}) {
  const vis = await (globalThis.bnlabVis ??= unpackVis()); // once for all the graphs on a page
  element.innerHTML = `<style>${STYLE}</style><div class="bnlab-graph"><header><div></div><nav>
    <button aria-label="Zoom in" title="Zoom in (Ctrl + wheel)">+</button>
    <button aria-label="Zoom out" title="Zoom out">−</button><button title="Show all of it">Fit</button></nav></header>
    <div class="stage" role="img" tabindex="0"></div><output></output><aside hidden></aside><menu hidden></menu></div>`;
  const [root, caption, stage, hint, tooltip, menu] = [".bnlab-graph", "header div", ".stage", "output", "aside", "menu"]
    .map((selector) => element.querySelector(selector));
  const nodes = new vis.DataSet(), edges = new vis.DataSet();
  const network = new vis.Network(stage, { nodes, edges }, { ...OPTIONS, nodes: { ctxRenderer: drawNode } });
  let scene, theme = {}, hovered;
  let source, cursor; // of the edge that is being added
  let isMoved = false; // whether the user has chosen the view

  // A shape is a Path or a Text of shapes.py, as an array.
  const isText = (shape) => typeof shape[1] === "number";

  function paint(context, shapes, x, y, fade) {
    for (const shape of shapes) {
      context.save();
      context.translate(x, y);
      if (isText(shape)) {
        const [text, left, middle, size, anchor, bold, fill] = shape;
        context.font = `${bold ? "bold " : ""}${size}px ${scene.frame.look.font}`;
        Object.assign(context, { textAlign: anchor.replace("middle", "center"), textBaseline: "alphabetic" });
        Object.assign(context, { fillStyle: theme[fill] ?? fill, globalAlpha: fade });
        context.fillText(text, left, middle + 0.35 * size);
      } else {
        const [path, fill, stroke, width, dash, opacity] = shape;
        Object.assign(context, { fillStyle: theme[fill] ?? fill, strokeStyle: theme[stroke] ?? stroke, lineWidth: width });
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

  network.on("dragEnd", () => moved());

  network.on("afterDrawing", (context) => {
    if (!source) return;
    const { x, y } = network.getPosition(source.id), [width, height] = source.box;
    const outline = `M${x - width / 2 - 3} ${y - height / 2 - 3}h${width + 6}v${height + 6}h${-width - 6}z`;
    paint(context, [[`${outline}M${x} ${y}L${cursor.x} ${cursor.y}`, "none", "#e69f00", 2.5, "6 4", 1]], 0, 0, 1);
  });

  network.on("click", ({ pointer }) => {
    const item = itemAt(pointer.DOM), first = source;
    cancel();
    if (item?.box && onPick) pick(item, pointer.canvas.y);
    if (!scene.actions) return;
    if (item && !item.box) offerActions(item, pointer.DOM);
    else if (item && !first) [source, cursor] = [item, pointer.canvas];
    else if (item && item.id !== first.id) onEdit("add", first.id, item.id);
    redraw();
  });

  function pick(node, y) {
    const { title, row } = scene.frame.look, depth = y - network.getPosition(node.id).y + node.box[1] / 2 - title;
    const state = depth < 0 ? null : node.states[Math.floor(depth / row)];
    if (depth < 0 || Number.isInteger(state)) onPick(node.id, state); // a bar that sums several states picks none
  }

  function offerActions(edge, { x, y }) {
    menu.replaceChildren(...scene.actions[edge.number].map((action) => Object.assign(document.createElement("button"), {
      textContent: action[0].toUpperCase() + action.slice(1),
      onclick: () => (cancel(), onEdit(action, edge.from, edge.to)),
    })));
    hover(null);
    menu.hidden = false;
    menu.style.left = `${Math.min(x + 6, root.clientWidth - menu.offsetWidth)}px`;
    menu.style.top = `${stage.offsetTop + Math.min(y + 6, stage.clientHeight - menu.offsetHeight)}px`;
  }

  function cancel() {
    [source, menu.hidden] = [undefined, true];
  }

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
    stage.style.cursor = (item?.box && onPick) || (item && scene.actions) ? "pointer" : "";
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

  /** Show the whole graph; or, if that would be under the least scale, the part around the scene's central node. */
  function fit(least) {
    if (!scene || !stage.clientWidth || !stage.clientHeight) return;
    const [width, height] = scene.frame.size, centre = scene.nodes[scene.centre] ?? { x: 0, y: 0 };
    const scale = Math.max(Math.min(stage.clientWidth / width, stage.clientHeight / height, 1.3), least);
    const within = (at, whole, seen) => (seen >= whole ? whole / 2 : Math.min(Math.max(at, seen / 2), whole - seen / 2));
    const [x, y] = [within(centre.x, width, stage.clientWidth / scale), within(centre.y, height, stage.clientHeight / scale)];
    network.setSize("100%", "100%");
    network.moveTo({ position: { x, y }, scale });
    tellIfPartial();
  }

  function open() {
    const texts = [...scene.nodes, ...scene.edges].flatMap((item) => item.shapes).filter(isText);
    isMoved = false;
    fit(readable ? READABLE / texts.reduce((least, text) => Math.min(least, text[3]), Infinity) : 0);
  }

  function tellIfPartial() {
    const [width, height] = scene.frame.size.map((length) => length * network.getScale() - 2);
    const isPartial = width > stage.clientWidth || height > stage.clientHeight;
    hint.textContent = isPartial ? "This is a part of the graph. Drag to see more, or press Fit." : "";
  }

  function moved(view) {
    if (view) network.moveTo(view);
    isMoved = true;
    tellIfPartial();
  }

  const zoom = (factor) => moved({ scale: network.getScale() * factor });
  const [closer, further, whole] = root.querySelectorAll("button");
  [closer.onclick, further.onclick, whole.onclick] = [() => zoom(1.3), () => zoom(1 / 1.3), () => (fit(0), moved())];
  stage.onkeydown = (event) => {
    if (event.key === "Escape") (cancel(), redraw());
    if (!ARROWS[event.key]) return;
    const [dx, dy] = ARROWS[event.key].map((sign) => (80 * sign) / network.getScale()), { x, y } = network.getViewPosition();
    event.preventDefault();
    moved({ position: { x: x + dx, y: y + dy } });
  };
  stage.onmousemove = (event) => {
    const pointer = { x: event.offsetX, y: event.offsetY };
    hover(event.buttons || source || !menu.hidden ? null : itemAt(pointer), event);
    cursor = network.DOMtoCanvas(pointer);
    if (source) redraw();
  };
  stage.onmouseleave = () => hover(null);
  stage.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(event.deltaY < 0 ? 1.1 : 1 / 1.1);
  };

  const redraw = () => network.redraw();
  const resizes = new ResizeObserver(() => {
    if (!scene || !stage.clientWidth) return;
    network.setSize("100%", "100%");
    if (!isMoved) open();
    redraw();
  });
  resizes.observe(stage);
  stage.ontransitionend = redraw; // the style gives its colour a transition, which tells when a theme has loaded

  return {
    network,
    /** Show a scene. The zoom stays if the nodes are where they were, as they are when only evidence changes. */
    show(next) {
      const outline = ({ nodes, edges }) => `${nodes.map(({ x, y, box }) => [x, y, box])} ${edges.map((e) => [e.from, e.to])}`;
      const isNew = !scene || outline(scene) !== outline(next), isRecentred = scene?.centre !== next.centre;
      scene = next;
      cancel();
      caption.innerHTML = `<p></p>${scene.frame.legend.join("")}`;
      caption.firstChild.textContent = scene.frame.note;
      hover(null);
      if (isNew) {
        edges.clear();
        nodes.clear();
        nodes.add(scene.nodes);
        redraw(); // vis learns a custom node's size by drawing it, and uses it from the next update on
      }
      if (isNew || isRecentred) open();
      nodes.update(scene.nodes);
      edges.update(scene.edges.map((edge, number) => ({ ...edge, number, id: `edge ${number}`, hidden: true })));
      stage.ariaLabel = `A graph of ${scene.nodes.map((node) => node.label).join(", ")}`;
    },
    close() {
      resizes.disconnect();
      network.destroy();
    },
  };
}
