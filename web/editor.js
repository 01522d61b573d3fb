// @ts-check
// Runs the whole viewer on a canvas. `src/bin/flockfield/viewer/web.rs` is the Rust side of this interface.

import { bytesOf, checkWebGpu, sceneOf, withEvents } from "./files.js";

/** Files that a scene can refer to. When they come together with a scene, only the scene is opened. */
const ASSET_FILE = /\.(wgsl|safetensors|csv|npy|ttf|otf|woff2?|png|jpe?g|webp|gif|svgz?)$/i;

/** @type {Promise<typeof import("./engine.js")> | undefined} */
let loaded;
/** Resolves when the latest viewer has ended. Only one runs at a time, so the next one waits for this. */
let ended = Promise.resolve();

/** @param {string} name @param {Uint8Array<ArrayBuffer>} bytes */
function download(name, bytes) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(new Blob([bytes])), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** A value as it is written after `--set key=`. @param {unknown} value */
const typed = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/**
 * @param {HTMLCanvasElement} canvas
 * @param {import("./flockfield.js").Options} options
 * @returns {import("./flockfield.js").Editor}
 */
export function mountEditor(canvas, options) {
  const { scene = "", files = {}, paused = false, ownsPage = false } = options;
  const { onError = console.error, onCompiling = () => {}, onShare = (link) => link } = options;
  const events = new EventTarget();
  const listening = new AbortController();
  const { signal } = listening;
  const previous = ended;
  /** @type {import("./engine.js").Handle | undefined} */
  let handle;
  let end = () => {};
  /** @type {Promise<void>} */
  const thisEnded = new Promise((resolve) => { end = resolve; });
  ended = thisEnded;

  /** @param {FileList | null | undefined} list */
  async function open(list) {
    const files = [...(list ?? [])];
    for (const file of files) {
      handle?.keep(file.name, new Uint8Array(await file.arrayBuffer()));
    }
    const first = files.find((file) => !ASSET_FILE.test(file.name)) ?? files[0];
    if (first) handle?.open(first.name);
  }

  /** Whether the file picker was opened early, so that the viewer's next "open" request must be ignored. */
  let pickerAlreadyOpened = false;
  /** The number of frames whose shaders are still compiling. */
  let compiling = 0;

  function pickFiles() {
    const picker = Object.assign(document.createElement("input"), { type: "file", multiple: true });
    picker.onchange = () => open(picker.files);
    picker.click();
  }

  /** Safari only opens a picker during the user's click or key press, but the viewer's request comes a frame later. */
  function pickFilesEarly() {
    pickerAlreadyOpened = true;
    pickFiles();
  }

  const status = () => JSON.parse(handle?.status() || "null");

  /**
   * Does what the Rust side asks for through `ask_page`.
   * @param {string} request @param {string} text @param {Uint8Array<ArrayBuffer>} bytes
   */
  function handleRequest(request, text, bytes) {
    if (request === "download") {
      download(text, bytes);
    } else if (request === "open") {
      if (!pickerAlreadyOpened) pickFiles();
      pickerAlreadyOpened = false;
    } else if (request === "compiling" || request === "compiled") {
      compiling += request === "compiling" ? 1 : -1;
      onCompiling(compiling > 0);
    } else if (request === "ended") {
      end();
      if (text) onError(new Error(text));
      if (text) events.dispatchEvent(new CustomEvent("error", { detail: new Error(text) }));
    } else {
      const copied = request === "share" ? onShare(text) : text;
      // If the browser denies access to the clipboard, show the text so that the user can copy it.
      navigator.clipboard.writeText(copied).catch(() => setTimeout(() => prompt("Copy this:", copied)));
    }
  }

  function listen() {
    const preventDefault = (/** @type {Event} */ event) => event.preventDefault();
    for (const name of ["contextmenu", "dragover", "drop"]) {
      canvas.addEventListener(name, preventDefault, { signal });
    }
    // On someone else's page, the wheel scrolls that page until the viewer has been clicked.
    canvas.addEventListener("wheel", (event) => {
      if (ownsPage || canvas.matches(":focus")) event.preventDefault();
      else event.stopImmediatePropagation();
    }, { signal, passive: false, capture: true });
    canvas.addEventListener("drop", (event) => open(event.dataTransfer?.files), { signal });
    canvas.addEventListener("pointerdown", () => canvas.focus(), { signal });
    canvas.addEventListener("keydown", (event) => {
      const isViewerKey = event.ctrlKey || event.metaKey ? "aosz".includes(event.key) : !/^F\d+$/.test(event.key);
      if (isViewerKey && (ownsPage || event.key !== "Tab")) event.preventDefault();
      const isCommand = navigator.userAgent.includes("Mac") ? event.metaKey : event.ctrlKey;
      if (isCommand && event.key === "o") pickFilesEarly();
    }, { signal });
    canvas.addEventListener("click", ({ offsetX: x, offsetY: y }) => {
      const [left, top, right, bottom] = status()?.openButton ?? [];
      if (x >= left && x <= right && y >= top && y <= bottom) pickFilesEarly();
    }, { signal });
    document.addEventListener("paste", (event) => {
      if (canvas.matches(":focus")) handle?.paste(event.clipboardData?.getData("text") ?? "");
    }, { signal });
  }

  /** Opens a scene file, after fetching the files that it names. @param {Awaited<ReturnType<typeof sceneOf>>} source */
  async function openScene({ name, base, bytes }) {
    if (!bytes) return handle?.navigate(name);
    const engine = await loaded;
    const named = engine?.files_of_scene(new TextDecoder().decode(bytes)).filter((path) => !(path in files)) ?? [];
    for (const path of named) {
      handle?.keep(path.split("/").pop() ?? path, await bytesOf(path, base));
    }
    handle?.keep(name, bytes);
    handle?.open(name);
  }

  /** @param {string} key @param {unknown} [value] */
  const set = async (key, value) => handle?.set(value === undefined ? key : `${key}=${typed(value)}`);

  async function start() {
    await checkWebGpu();
    loaded ??= import("./engine.js").then(async (engine) => (await engine.default(), engine));
    const [engine, source] = await Promise.all([loaded, sceneOf(scene), previous]);
    if (signal.aborted) return end();
    handle = new engine.Handle(canvas, source.bytes ? undefined : source.name, paused, handleRequest);
    listen();
    for (const [path, file] of Object.entries(files)) {
      handle?.keep(path.split("/").pop() ?? path, await bytesOf(file, document.baseURI));
    }
    if (source.bytes) await openScene(source);
    for (const [key, value] of Object.entries(options.set ?? {})) set(key, value);
    events.dispatchEvent(new CustomEvent("ready"));
  }

  const ready = start();
  ready.catch((error) => {
    events.dispatchEvent(new CustomEvent("error", { detail: error }));
    if (!handle) previous.then(end);
  });
  return withEvents({
    ready,
    navigate: async (/** @type {import("./flockfield.js").Source} */ next) => openScene(await sceneOf(next)),
    set,
    get: (/** @type {string} */ key) => JSON.parse(handle?.get(key) ?? "null") ?? undefined,
    play: () => handle?.set_paused(false),
    pause: () => handle?.set_paused(true),
    restart: () => handle?.restart(),
    save: (/** @type {string} */ name) => handle?.save(name),
    status,
    remove() {
      const closing = handle;
      listening.abort();
      handle = undefined;
      closing?.close();
      closing?.free();
      return thisEnded;
    },
  }, events);
}
