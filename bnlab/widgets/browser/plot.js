// A plotly figure that can change many times a second. plotly.js weighs 5 MB, so it is no part of the widget's state,
// which a notebook may save: the first plot to come into view asks the kernel for it, once for the whole page.
const CONFIG = { showSendToCloud: false, displaylogo: false }; // the data may be about patients

function render(model, el) {
  const plot = el.appendChild(document.createElement("div"));
  let asked = false;
  function draw() {
    const figure = model.get("figure"), plotly = globalThis.bnlabPlotly;
    plot.style.height = `${figure?.layout.height ?? 0}px`;
    plot.hidden = !figure;
    if (!el.clientWidth) return;
    if (plotly && figure) {
      const { data, layout } = structuredClone(figure);
      plotly.react(plot, data, { ...layout, width: el.clientWidth }, CONFIG);
    } else if (!plotly && !asked) {
      asked = true;
      model.send("plotly.js");
    }
  }
  model.on("msg:custom", (_, [script]) => {
    const load = new Function("module", `${new TextDecoder().decode(script)}\nreturn module.exports;`);
    globalThis.bnlabPlotly ??= load({ exports: {} });
    draw();
  });
  model.on("change:figure", draw);
  const resizes = new ResizeObserver(draw);
  resizes.observe(el);
  return () => {
    resizes.disconnect();
    globalThis.bnlabPlotly?.purge(plot);
  };
}
