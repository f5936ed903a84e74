// Sends a file in pieces, each once the last has arrived: a Jupyter server drops a message of over 10 MB without a word.
const PIECE = 500_000, PATIENCE = 30_000; // bytes; milliseconds

function render(model, el) {
  el.innerHTML = `<button class="jupyter-button">Upload a file…</button><input type="file" hidden>
    <div class="bnlab-error" role="alert"></div>`;
  const [button, input, complaint] = el.children, label = button.textContent;
  let arrived;
  model.on("msg:custom", () => arrived?.());
  button.onclick = () => input.click();

  async function send(file) {
    const most = model.get("most");
    if (file.size > most) throw Error(`${file.name} is too large: the limit is ${most / 1e6} MB.`);
    for (let start = 0; start === 0 || start < file.size; start += PIECE) {
      button.textContent = `Uploading: ${Math.round((100 * start) / (file.size || 1))}%`;
      const piece = await file.slice(start, start + PIECE).arrayBuffer();
      await new Promise((resolve, reject) => {
        arrived = resolve;
        setTimeout(reject, PATIENCE, Error("No answer: the kernel is busy, or the server refuses so large a file."));
        model.send({ name: file.name, start, size: file.size }, undefined, [piece]);
      });
    }
  }

  input.onchange = async () => {
    [complaint.textContent, button.disabled] = ["", true];
    await send(input.files[0]).catch((error) => {
      complaint.textContent = `${error.message} Put the file beside the notebook, and give its path.`;
    });
    [button.textContent, button.disabled, input.value] = [label, false, ""];
  };
}
