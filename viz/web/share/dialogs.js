// The Share and Export dialogs.

import { div, fill, h, hint, messageOf, notice, span } from "../core/dom.js";
import { writeLink } from "../core/store.js";
import { button } from "../draw/controls.js";
import { figureMaker } from "../figure/maker.js";
import { DECODE, EXPLORE } from "../fields/views.js";
import { LONGEST_GIF_SIDE, MOST_GIF_FRAMES } from "../generated/limits.js";
import { toCsv } from "../views/sheet.js";
import { save } from "./save.js";
import { toCanvas, toSvg } from "./snapshot.js";

const ONLY_HERE = "This link works on this computer only.";

/**
 * @param {App} app
 * @param {string} title
 * @param {Child[]} content
 */
export function showDialog(app, title, ...content) {
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    div(
      "detail-top",
      h("h2", {}, title),
      button("Close", () => dialog.close()),
    ),
    ...content,
  );
  app.root.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * A text to take away, with a button that copies it.
 * @param {string} label
 * @param {string} value
 * @param {string} action
 */
function copyBox(label, value, action) {
  const box = h("input", { type: "text", readonly: true, value, "aria-label": label });
  const copy = button(action, async () => {
    box.select();
    // Pages served over plain HTTP to a class have no clipboard API.
    await (navigator.clipboard?.writeText(box.value).catch(() => document.execCommand("copy")) ??
      document.execCommand("copy"));
    copy.textContent = "Copied";
  });
  return div("field wide", box, copy);
}

/**
 * What the server lacks for the link to open for other people, and how to start one that has it.
 * @param {Context} context
 * @param {boolean} isLocal
 */
function linkNeeds({ model, privateSource: source, isSite }, isLocal) {
  if (!isLocal && !source) return null;
  if (isSite) return notice(`${ONLY_HERE} For a class, put the site on a static host.`, "calm");
  const quoted = /^[\w./-]+$/.test(source ?? "") ? source : `"${source}"`;
  return notice(
    [
      isLocal && ONLY_HERE,
      source && `Only you can open ${model} here, so others would see another model.`,
      `For a class, start Heedmap with: heedmap serve --host 0.0.0.0${source ? ` --model ${quoted}` : ""}`,
    ]
      .filter(Boolean)
      .join(" "),
    source ? "note" : "calm",
  );
}

/**
 * @param {URL} address
 * @param {Context} context
 */
function frameCode(address, { isSite }) {
  const bare = new URL(address);
  const part = isSite ? "hash" : "search";
  const link = new URLSearchParams(bare[part].slice(1));
  link.delete("present");
  link.set("bare", "1");
  bare[part] = String(link);
  const frame = { src: bare.href, width: 760, height: 480, title: "Heedmap", style: "border:0" };
  return h("iframe", frame).outerHTML; // it loads nothing while it is off the page
}

/** @param {App} app */
export async function openShare(app) {
  const address = new URL(location.href);
  const [join] = app.context.join;
  const local = ["127.0.0.1", "localhost", "[::1]"].includes(address.hostname);
  if (local && join) address.host = new URL(join).host;
  const code = div("qr");
  showDialog(
    app,
    "Share this view",
    copyBox("Link", address.href, "Copy"),
    linkNeeds(app.context, local && !join),
    code,
    "bare" in app.store.fields && [
      copyBox("Embed code", frameCode(address, app.context), "Copy embed code"),
      hint(
        "It puts the picture alone in a slide or a course page",
        app.context.isSite
          ? "."
          : ", while this server runs. To need no server, export it and add #bare=1 to the file's address.",
      ),
    ],
  );
  try {
    const image = new Blob([await app.server.bytes("qr", { text: address.href })], {
      type: "image/png",
    });
    fill(code, h("img", { src: URL.createObjectURL(image), alt: "QR code of the link" }));
  } catch (error) {
    fill(code, notice(messageOf(error)));
  }
}

/**
 * Draw every step of the output, and have the server join the frames.
 * @param {App} app
 * @param {() => AsyncIterable<Exportable>} steps
 */
async function decodingGif(app, steps) {
  const { trace } = app;
  const drawings = [];
  if (trace.info.steps.length > MOST_GIF_FRAMES) {
    throw new Error(
      `A GIF holds at most ${MOST_GIF_FRAMES} steps, and this has ${trace.info.steps.length}. Use a shorter sentence.`,
    );
  }
  for await (const step of steps()) drawings.push(toSvg(step));
  const frame = {
    width: Math.max(...drawings.map(({ width }) => width)),
    height: Math.max(...drawings.map(({ height }) => height)),
  };
  const zoom = Math.min(1, LONGEST_GIF_SIDE / Math.max(frame.width, frame.height));
  const frames = [];
  for (const drawing of drawings) {
    frames.push((await toCanvas(drawing, zoom, frame)).toDataURL().split(",")[1]);
  }
  return app.server.bytes("gif", frames);
}

/**
 * The parameters that open an exported page on this view. Its trace has the Lab's switches in it.
 * @param {App} app
 * @param {Exportable} shown
 */
function linkTo({ store, context: { page } }, { choices }) {
  const pairs = writeLink({ ...store.state, ...choices }, page === "decode" ? DECODE : EXPLORE);
  return String(new URLSearchParams([["page", page], ...pairs]));
}

/** @param {App} app */
export function openExport(app) {
  const { server, exportable, trace } = app;
  const status = div("");
  if (!exportable) {
    return void showDialog(
      app,
      "Export",
      notice("There is no picture yet. Start something on this page first."),
    );
  }
  const { sheet, tables = [], frames } = exportable;
  // The player may move on while this dialog is open.
  const shown = () => app.exportable ?? exportable;
  /**
   * @param {string} label
   * @param {string} what
   * @param {string} file
   * @param {() => Promise<BlobPart | null> | BlobPart} make
   */
  const format = (label, what, file, make) => [
    button(label, async () => {
      fill(status, notice("Preparing the file…"));
      try {
        save(file, (await make()) ?? "");
        fill(status, notice(`Saved ${file}.`));
      } catch (error) {
        fill(status, notice(messageOf(error), "error"));
      }
    }),
    span("", what),
  ];
  const png = async () => {
    const canvas = await toCanvas(toSvg(shown()), 2);
    return /** @type {Promise<Blob | null>} */ (new Promise((resolve) => canvas.toBlob(resolve)));
  };
  function openFigure() {
    dialog.close();
    showDialog(app, "Figure", figureMaker(app, tables));
  }
  const dialog = showDialog(
    app,
    "Export",
    div(
      "formats",
      tables.length > 0 && [
        button("Figure", openFigure),
        span("", "One head or several, clean, as SVG or PDF for a paper or a slide"),
      ],
      format("PNG", "This picture as it is on screen", "heedmap.png", png),
      format(
        "SVG",
        "This picture as it is on screen, in vectors",
        "heedmap.svg",
        () => toSvg(shown()).text,
      ),
      sheet && format("CSV", sheet.holds, sheet.file, () => toCsv(sheet)),
      app.can.makeFiles &&
        trace && [
          frames &&
            format("GIF", "The whole decoding, animated", "heedmap-decoding.gif", () =>
              decodingGif(app, frames),
            ),
          format("HTML", "Explore and Decode in one file that works offline", "heedmap.html", () =>
            server.bytes("page", { ...trace.origin, link: linkTo(app, shown()) }),
          ),
          app.context.page === "lesson" &&
            format(
              "Lesson",
              "The whole lesson on this sentence, for a static host",
              "lesson.html",
              () => server.bytes("lesson", trace.origin),
            ),
          format("Trace", "Every array, for heedmap.load_trace()", "trace.heedmap", () =>
            server.bytes("file", trace.origin),
          ),
        ],
    ),
    !app.can.makeFiles && hint("A GIF, an HTML file or a saved trace needs the Heedmap app."),
    status,
  );
}
