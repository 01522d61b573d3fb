// @ts-check
// The element `<flock-field>`, which mounts a piece on a canvas of its own.

const STYLE = `
  :host { display: block; position: relative; aspect-ratio: 16 / 9; }
  :host([hidden]) { display: none; }
  canvas { position: absolute; inset: 0; width: 100%; height: 100%; outline: none; }`;
const EVENTS = ["ready", "error", "play", "pause", "frame"];

/** @param {typeof import("./flockfield.js").mount} mount */
export function defineElement(mount) {
  customElements.define("flock-field", class extends HTMLElement {
    static observedAttributes = ["src", "scene", "paused"];
    /** @type {import("./flockfield.js").Piece | undefined} */
    #piece;
    #root = this.attachShadow({ mode: "open" });

    connectedCallback() {
      // An element that was only moved on the page keeps its piece.
      if (this.#piece) return;
      const canvas = document.createElement("canvas");
      const style = Object.assign(document.createElement("style"), { textContent: STYLE });
      this.#root.replaceChildren(style, canvas);
      const self = /** @type {import("./flockfield.js").FlockFieldElement} */ (/** @type {unknown} */ (this));
      const editor = this.hasAttribute("editor");
      if (editor) canvas.tabIndex = 0;
      const piece = (this.#piece = mount(canvas, {
        editor,
        scene: this.#scene(),
        paused: this.hasAttribute("paused"),
        transparent: this.hasAttribute("transparent"),
        fit: this.hasAttribute("fit") || undefined,
        poster: this.getAttribute("poster") ?? undefined,
        pointer: /** @type {"repel" | "attract" | "none" | null} */ (this.getAttribute("pointer")) ?? undefined,
        ...self.options,
      }));
      for (const name of EVENTS) {
        piece.addEventListener(name, (event) => this.dispatchEvent(new CustomEvent(name, { detail: /** @type {CustomEvent} */ (event).detail })));
      }
      piece.ready.catch((error) => this.#report(error));
    }

    disconnectedCallback() {
      queueMicrotask(() => {
        if (this.isConnected) return;
        this.#piece?.remove();
        this.#piece = undefined;
      });
    }

    /** @param {string} name */
    attributeChangedCallback(name) {
      if (name !== "paused") this.#piece?.navigate(this.#scene())?.catch((error) => this.#report(error));
      else if (this.hasAttribute("paused")) this.pause();
      else this.play();
    }

    #scene() {
      const source = this.getAttribute("src");
      return source ? new URL(source, document.baseURI) : this.getAttribute("scene") ?? "";
    }

    /** A missing GPU is no mistake of the page's, and the poster stands in for the piece. @param {Error} error */
    #report(error) {
      if (error.name !== "NoWebGpu") console.error(error);
    }

    get ready() { return this.#piece?.ready; }
    /** @param {string} key @param {import("./flockfield.js").Value} value */
    set(key, value) { return this.#piece?.set(key, value); }
    /** @param {string} key */
    get(key) { return this.#piece?.get(key); }
    play() { this.#piece?.play(); }
    pause() { this.#piece?.pause(); }
    restart() { this.#piece?.restart(); }
    status() { return this.#piece?.status() ?? null; }
  });
}
