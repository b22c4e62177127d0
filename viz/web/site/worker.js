// Python, on a thread of its own. It gets every file from the page, and one message at a time.

const HOME = "/heedmap";
/** @type {any} */
let python;
/** @type {any} viz/site/host.py's Host */
let host;

/** @param {ArrayBuffer} source */
const moduleOf = (source) =>
  import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));

const ACTIONS = {
  /** @param {{files: Record<string, ArrayBuffer>, module: string}} message */
  async start({ files, module }) {
    // Pyodide fetches its own files by name. This also leaves it no way to the network.
    globalThis.fetch = async (url) =>
      new Response(files[String(url).replace(/.*\//, "")], {
        headers: { "Content-Type": "application/wasm" },
      });
    const { loadPyodide } = await moduleOf(files["pyodide.mjs"]);
    const { default: createPyodideModule } = await moduleOf(files["pyodide.asm.mjs"]);
    python = await loadPyodide({ indexURL: `${location.origin}/`, createPyodideModule });
    for (const name of ["libraries.zip", "heedmap.zip"]) {
      python.unpackArchive(files[name], "zip", { extractDir: HOME });
    }
    python.pyimport("sys").path.insert(0, HOME);
    host = python.pyimport(module).Host();
    files = {};
  },

  /** @param {{name: string, archive: ArrayBuffer}} message */
  open({ name, archive }) {
    const folder = `/models/${name}`;
    python.unpackArchive(archive, "zip", { extractDir: folder });
    host.open(name, folder);
    python.pyimport("shutil").rmtree(folder); // those files are in memory too
  },

  /** @param {{question: string, body: string}} message */
  ask({ question, body }) {
    const answer = host.ask(question, body);
    if (typeof answer === "string") return { refusal: answer };
    const bytes = answer.toJs().buffer;
    answer.destroy();
    return { bytes };
  },
};

onmessage = async ({ data }) => {
  try {
    postMessage({ ...(await ACTIONS[/** @type {keyof ACTIONS} */ (data.action)](data)) });
  } catch (error) {
    console.error(error);
    postMessage({ failed: true });
  }
};
