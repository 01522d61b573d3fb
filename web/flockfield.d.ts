/** A file: its URL, or its contents. */
export type Source = string | URL | Blob | ArrayBuffer | ArrayBufferView;

/** What a scene key can hold. A key that names a file also takes the file itself, and `null` restores a default. */
export type Value = number | boolean | string | Value[] | Source | null;

export interface Options {
  /** A built-in scene's name, a link, the URL of a scene file, or that file's text or bytes. By default, `boids`. */
  scene?: Source;
  /** With `false`, the small player shows the picture alone. By default, the whole viewer is loaded. */
  editor?: boolean;
  /** The files that the scene names. Any that is not here is fetched from beside the scene. */
  files?: Record<string, Source>;
  /** Keys to change before the scene starts. */
  set?: Record<string, Value>;
  /** Whether to start paused. */
  paused?: boolean;
  /** Called if it fails after it has started. */
  onError?: (error: Error) => void;

  /** The player only: whether a link may hold a rule in WGSL. The editor shows the code and asks its visitor. */
  allowCode?: boolean;
  /** The player only: whether the page shows through. */
  transparent?: boolean;
  /** The player only: a picture that is shown without WebGPU, and before a paused piece has moved. */
  poster?: string | URL;
  /** The player only: what the pointer does to the particles. By default it repels. */
  pointer?: "repel" | "attract" | "none";
  /** The player only: whether to reduce the particles to what the GPU can show. By default, only for a built-in scene. */
  fit?: boolean;

  /** The editor only: whether it takes the wheel and the Tab key from the page even before it is clicked. */
  ownsPage?: boolean;
  /** The editor only: called when the picture starts and stops waiting for shaders to compile. */
  onCompiling?: (busy: boolean) => void;
  /** The editor only: turns a link into the text that Share copies. */
  onShare?: (link: string) => string;
}

export interface Status {
  scene: string;
  steps: number;
  particles: number;
  playing: boolean;
  errors: string[];
}

/** The editor only sends `ready` and `error`. */
export interface Events {
  ready: CustomEvent<null>;
  error: CustomEvent<Error>;
  play: CustomEvent<null>;
  pause: CustomEvent<null>;
  frame: CustomEvent<{ steps: number }>;
}

export interface Controls {
  /** Resolves once the scene is starting, and rejects with the reason if it cannot. */
  readonly ready: Promise<void>;
  /** Changes a key while the scene runs. In the player, it rejects if the key or the value is wrong. */
  set(key: string, value: Value): Promise<void>;
  /** The value that a key has now. */
  get(key: string): Value | undefined;
  /** Plays while it is on screen, even for a visitor who prefers reduced motion. */
  play(): void;
  pause(): void;
  /** Starts the scene again. */
  restart(): void;
  /** It is `null` until the scene has started. */
  status(): Status | null;
}

export interface Piece extends Controls {
  /** Switches to another scene. */
  navigate(scene: Source): Promise<void>;
  /** Stops it and frees its GPU memory. It may be called at any time. */
  remove(): Promise<void>;
  addEventListener<K extends keyof Events>(name: K, listener: (event: Events[K]) => void, options?: AddEventListenerOptions): void;
  addEventListener(name: string, listener: EventListener, options?: AddEventListenerOptions): void;
  removeEventListener<K extends keyof Events>(name: K, listener: (event: Events[K]) => void): void;
}

/** The whole viewer. A page can have one at a time. */
export interface Editor extends Piece {
  /** It also takes one text, as in `set("rule.cohesion=40")`. */
  set(key: string, value?: Value): Promise<void>;
  /** Downloads a scene, a snapshot, particles or weights, depending on the name's extension. */
  save(name: string): void;
}

/** Its attributes are `src` or `scene`, `poster`, `pointer`, `transparent`, `paused`, `fit` and `editor`. */
export interface FlockFieldElement extends HTMLElement, Controls {
  /** Options for what attributes cannot hold. Set them before the element is put on the page. */
  options?: Options;
}

/** The browser has no WebGPU, or no adapter for it. */
export class NoWebGpu extends Error {}

/** Starts a scene on a canvas, whose size the page's CSS decides. */
export function mount(canvas: HTMLCanvasElement, options?: Options & { editor?: true }): Editor;
export function mount(canvas: HTMLCanvasElement, options: Options): Piece;

declare global {
  interface HTMLElementTagNameMap {
    "flock-field": FlockFieldElement;
  }
}
