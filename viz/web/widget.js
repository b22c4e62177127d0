// The notebook's side of viz/notebook.py. anywidget loads this file alone, so it imports nothing.
// The views run in a frame, away from the notebook's styles and keys.

/** @param {{model: any, el: HTMLElement}} widget */
function render({ model, el }) {
  const frame = Object.assign(document.createElement("iframe"), { title: "Heedmap" });
  frame.setAttribute("sandbox", "allow-scripts allow-downloads");
  frame.style.cssText = "display:block;width:100%;height:720px;border:0";
  const id = String(Math.random());

  /**
   * Every view of this widget gets every answer. A page knows its own by their ids.
   * @param {{id?: string, refusal?: string}} message
   * @param {DataView[]} [buffers]
   */
  function fromKernel(message, [view] = []) {
    const bytes = view?.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);
    if (message.id !== id) return frame.contentWindow?.postMessage({ ...message, bytes }, "*");
    frame.srcdoc = new TextDecoder().decode(view);
    el.replaceChildren(message.refusal ?? frame);
  }

  /** @param {MessageEvent} event */
  function fromPage({ source, data }) {
    if (source && source === frame.contentWindow) model.send(data);
  }

  el.textContent = "Heedmap opens when no cell is running.";
  model.on("msg:custom", fromKernel);
  addEventListener("message", fromPage);
  model.send({ id, question: "frame", body: "" });
  return () => {
    model.off("msg:custom", fromKernel);
    removeEventListener("message", fromPage);
  };
}

export default { render };
