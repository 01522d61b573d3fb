// @ts-check
// Runs the viewer on a canvas. `src/bin/flockfield/viewer/web.rs` is the Rust side of this interface.

import init, { Handle } from "./engine.js";

/** The browser has no WebGPU, or no adapter for it. */
export class NoWebGpu extends Error {}

/**
 * @typedef {object} Options
 * @property {string} [scene] A built-in scene's name, or a link.
 * @property {boolean} [paused] Whether to start paused.
 * @property {(error: Error) => void} [onError] Called if the viewer fails after it has started.
 * @property {(busy: boolean) => void} [onCompiling] Called when the picture starts and stops waiting for shaders to compile.
 * @property {(link: string) => string} [onShare] Turns a link into the text that Share copies.
 */

/** Files that a scene can refer to. When they come together with a scene, only the scene is opened. */
const ASSET_FILE = /\.(wgsl|safetensors|csv|npy|ttf|otf)$/i;

/** @type {Promise<unknown> | undefined} */
let loaded;
/** Resolves when the latest viewer has ended. Only one runs at a time, so the next one waits for this. */
let ended = Promise.resolve();

/** @param {string} name @param {Uint8Array<ArrayBuffer>} bytes */
function download(name, bytes) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(new Blob([bytes])), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/**
 * wgpu reads the adapter's `info.description`, which some versions of Safari lack.
 * @param {{ info?: { description?: string } }} adapter
 */
function supplyAdapterInfo(adapter) {
  if (typeof adapter.info?.description !== "string") {
    Object.defineProperty(Object.getPrototypeOf(adapter), "info", { value: { description: "" }, configurable: true });
  }
}

/**
 * Starts a viewer. `remove` stops it and frees its GPU resources, and may be called at any time.
 * @param {HTMLCanvasElement} canvas
 * @param {Options} options
 */
export function mount(canvas, { scene = "", paused = false, onError = console.error, onCompiling = () => {}, onShare = (link) => link } = {}) {
  const listening = new AbortController();
  const { signal } = listening;
  const previous = ended;
  /** @type {Handle | undefined} */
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
    } else {
      const copied = request === "share" ? onShare(text) : text;
      // If the browser denies access to the clipboard, show the text so that the user can copy it.
      navigator.clipboard.writeText(copied).catch(() => setTimeout(() => prompt("Copy this:", copied)));
    }
  }

  function listen() {
    const preventDefault = (/** @type {Event} */ event) => event.preventDefault();
    for (const name of ["contextmenu", "wheel", "dragover", "drop"]) {
      canvas.addEventListener(name, preventDefault, { signal, passive: false });
    }
    canvas.addEventListener("drop", (event) => open(event.dataTransfer?.files), { signal });
    canvas.addEventListener("pointerdown", () => canvas.focus(), { signal });
    canvas.addEventListener("keydown", (event) => {
      const isViewerKey = event.ctrlKey || event.metaKey ? "aosz".includes(event.key) : !/^F\d+$/.test(event.key);
      if (isViewerKey) event.preventDefault();
      const isCommand = navigator.userAgent.includes("Mac") ? event.metaKey : event.ctrlKey;
      if (isCommand && event.key === "o") pickFilesEarly();
    }, { signal });
    canvas.addEventListener("click", ({ offsetX: x, offsetY: y }) => {
      const [left, top, right, bottom] = status()?.openButton ?? [];
      if (x >= left && x <= right && y >= top && y <= bottom) pickFilesEarly();
    }, { signal });
    document.addEventListener("paste", (event) => {
      if (document.activeElement === canvas) handle?.paste(event.clipboardData?.getData("text") ?? "");
    }, { signal });
  }

  async function start() {
    const gpu = /** @type {{ gpu?: { requestAdapter(options: object): Promise<object | null> } }} */ (navigator).gpu;
    const adapter = await gpu?.requestAdapter({ powerPreference: "high-performance" });
    if (!adapter) {
      throw new NoWebGpu(gpu ? "This browser has WebGPU, but offers no GPU for it." : "This browser has no WebGPU, which the particles run on.");
    }
    supplyAdapterInfo(adapter);
    await Promise.all([(loaded ??= init()), previous]);
    if (signal.aborted) return end();
    handle = new Handle(canvas, scene, paused, handleRequest);
    listen();
  }

  const ready = start();
  ready.catch(() => previous.then(end));
  return {
    /** Resolves once the viewer is starting, and rejects with the reason if it cannot. */
    ready,
    /** Switches to a built-in scene or a link. */
    navigate: (/** @type {string} */ name) => handle?.navigate(name),
    /** Changes a key, as in `set("rule.text=hello")`. */
    set: (/** @type {string} */ change) => handle?.set(change),
    /** Downloads a scene, a snapshot, particles or weights, depending on the name's extension. */
    save: (/** @type {string} */ name) => handle?.save(name),
    /** The scene's name, its steps and particles, whether it is still `opening`, and any visible errors. Null before the first frame. */
    status,
    /** Resolves once the viewer has ended. */
    remove() {
      const closing = handle;
      listening.abort();
      handle = undefined;
      closing?.close();
      closing?.free();
      return thisEnded;
    },
  };
}
