// @ts-check
// The package's entry. `flockfield.d.ts` describes it.

import { mountEditor } from "./editor.js";
import { defineElement } from "./element.js";
import { mountPlayer } from "./player.js";

export { NoWebGpu } from "./files.js";

/**
 * @param {HTMLCanvasElement} canvas
 * @param {import("./flockfield.js").Options} [options]
 */
export function mount(canvas, options = {}) {
  return options.editor === false ? mountPlayer(canvas, options) : mountEditor(canvas, options);
}

// A server that renders pages has no elements.
if (globalThis.customElements && !customElements.get("flock-field")) defineElement(mount);
