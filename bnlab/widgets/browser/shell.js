// The end of every view's script, which defines `render`.
// anywidget drops all updates to a widget whose script took over two seconds to load, as it may on a busy computer. So
// that widget is a shell that never changes, and the state is in a plain widget, which has no such limit.
export default {
  render: async ({ model, host, el, signal }) => render(await host.getModel(`anywidget:${model.get("state")}`), el, signal),
};
