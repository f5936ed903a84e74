// After a reload, JupyterLab looks for a widget for two seconds. On a slow computer, making the widgets can itself take
// longer, and it then gives up on one that has just arrived. Such a panel is put into its output here.
const LOOKS = 30, PAUSE = 1000; // milliseconds

async function restore(manager) {
  for (const mark of document.querySelectorAll(".bnlab-next[data-model]")) {
    const next = mark.closest(".jp-OutputArea-child")?.nextElementSibling;
    const output = next?.querySelector(".jp-OutputArea-output.jupyter-widgets:not(:has(*))");
    if (!output || !manager.has_model(mark.dataset.model)) continue;
    output.classList.remove("jupyter-widgets");
    output.textContent = "";
    const { luminoWidget } = await manager.create_view(await manager.get_model(mark.dataset.model));
    luminoWidget.constructor.attach(luminoWidget, output);
  }
}

export default {
  initialize({ model }) {
    for (let look = 0; look < LOOKS; look++) setTimeout(restore, look * PAUSE, model.widget_manager);
  },
};
