// @ts-check
// What the editor and the player both need from the browser: an adapter, and the contents of files.

/** @typedef {import("./flockfield.js").Source} Source */

/** The browser has no WebGPU, or no adapter for it. */
export class NoWebGpu extends Error {
  name = "NoWebGpu";
}

/** Resolves if there is a GPU to run on. */
export async function checkWebGpu() {
  const gpu = /** @type {{ gpu?: { requestAdapter(options: object): Promise<{ info?: { description?: string } } | null> } }} */ (navigator).gpu;
  const adapter = await gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) {
    throw new NoWebGpu(gpu ? "This browser has WebGPU, but offers no GPU for it." : "This browser has no WebGPU, which the particles run on.");
  }
  // wgpu reads the adapter's `info.description`, which some versions of Safari lack.
  if (typeof adapter.info?.description !== "string") {
    Object.defineProperty(Object.getPrototypeOf(adapter), "info", { value: { description: "" }, configurable: true });
  }
}

/**
 * @param {Source} source A URL, or the contents themselves.
 * @param {string | URL} base What a URL is relative to.
 */
export async function bytesOf(source, base) {
  if (typeof source !== "string" && !(source instanceof URL)) {
    return new Uint8Array(await new Blob([/** @type {BlobPart} */ (source)]).arrayBuffer());
  }
  const url = new URL(source, base);
  const response = await fetch(url).catch((error) => {
    throw new Error(`${url}: cannot be fetched: ${error.message}`);
  });
  if (!response.ok) throw new Error(`${url}: cannot be fetched: the server answered ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

/**
 * Finds out what the option `scene` holds. It gives a built-in name or a link as `name`, and a scene file as `bytes`.
 * @param {Source} scene
 * @returns {Promise<{ name: string, base: string | URL, bytes?: Uint8Array }>}
 */
export async function sceneOf(scene) {
  const base = document.baseURI;
  if (typeof scene === "string" && /^[\w-]*$|#ff\d+-/.test(scene)) return { name: scene, base };
  // Only TOML has a key and an equals sign at the start of a line.
  if (typeof scene === "string" && /^\s*[\w."]+\s*=/m.test(scene)) return { name: "scene.toml", base, bytes: new TextEncoder().encode(scene) };
  const url = typeof scene === "string" || scene instanceof URL ? new URL(scene, base) : undefined;
  return { name: url?.pathname.split("/").pop() || "scene.toml", base: url ?? base, bytes: await bytesOf(scene, base) };
}

/**
 * Gives an object the methods with which a page listens for its events.
 * @template {import("./flockfield.js").Piece} T
 * @param {Omit<T, "addEventListener" | "removeEventListener">} methods @param {EventTarget} events
 * @returns {T}
 */
export function withEvents(methods, events) {
  return /** @type {T} */ (Object.assign(methods, {
    addEventListener: events.addEventListener.bind(events),
    removeEventListener: events.removeEventListener.bind(events),
  }));
}
