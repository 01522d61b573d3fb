// @ts-check
// Plays a scene on a canvas, with no editor. `src/bin/flockfield/player.rs` is the Rust side of this interface.
//
// It only listens passively, so the page scrolls and tabs as it would without it.

import { bytesOf, checkWebGpu, sceneOf, withEvents } from "./files.js";

/** @typedef {typeof import("./core.js")} Core */
/** @typedef {import("./flockfield.js").Source} Source */

const BUILT_IN = "built-in:";
const FONT_FILE = /\.(ttf|otf|woff2?)$/i;
/** A picture is scaled down to this many pixels, as the native program does. An SVG is drawn at that size. */
const MAX_PIXELS = 1024 * 1024;
/** Text is drawn with letters of this many pixels, unless it would then be wider than the maximum. */
const TEXT_PIXELS = 400;
const MAX_SIDE = 4096;
/** A piece gives up after this many lost devices. */
const MAX_RESTARTS = 3;

/** @type {Promise<Core> | undefined} */
let loaded;
/** The device that the pieces share, and how many of them use it. @type {{ device: Promise<import("./core.js").Device>, users: number } | undefined} */
let shared;

const loadCore = () => (loaded ??= import("./core.js").then(async (core) => (await core.default(), core)));

/** @param {number} width @param {number} height */
function scratchCanvas(width, height) {
  const canvas = new OffscreenCanvas(Math.max(1, Math.round(width)), Math.max(1, Math.round(height)));
  return /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d", { willReadFrequently: true }));
}

/** @param {Core} core @param {OffscreenCanvasRenderingContext2D} context */
function rawPicture(core, context) {
  const { width, height } = context.canvas;
  return core.raw_picture(width, new Uint8Array(context.getImageData(0, 0, width, height).data.buffer));
}

/** @param {Core} core @param {string} name @param {Uint8Array<ArrayBuffer>} bytes */
async function decodePicture(core, name, bytes) {
  const isSvg = /^\s*</.test(new TextDecoder().decode(bytes.subarray(0, 256)));
  const image = new Image();
  image.src = URL.createObjectURL(new Blob([bytes], { type: isSvg ? "image/svg+xml" : "" }));
  await image.decode().catch(() => { throw new Error(`${name}: this browser cannot read it as a picture`); }).finally(() => URL.revokeObjectURL(image.src));
  const scale = Math.min(isSvg ? Infinity : 1, Math.sqrt(MAX_PIXELS / (image.width * image.height)), MAX_SIDE / Math.max(image.width, image.height));
  const context = scratchCanvas(scale * image.width, scale * image.height);
  context.imageSmoothingQuality = "high";
  context.drawImage(image, 0, 0, context.canvas.width, context.canvas.height);
  return rawPicture(core, context);
}

/** A font file's name becomes the name of its family. @param {string} font */
const familyOf = (font) => font.replace(/[^\w -]/g, "-");

/** @param {Core} core @param {string} text @param {string} font */
function drawText(core, text, font) {
  const lines = text.split("\n");
  const style = (/** @type {number} */ size) => `${size}px "${familyOf(font)}", "DejaVu Sans", sans-serif`;
  const ruler = Object.assign(scratchCanvas(1, 1), { font: style(100) });
  // These are in multiples of the font's size, with a margin for letters that overhang.
  const width = Math.max(...lines.map((line) => ruler.measureText(line).width / 100)) + 1;
  const height = 1.2 * lines.length + 1;
  const size = Math.min(TEXT_PIXELS, MAX_SIDE / Math.max(width, height));
  const context = Object.assign(scratchCanvas(size * width, size * height), { font: style(size), fillStyle: "white", textAlign: "center" });
  lines.forEach((line, row) => context.fillText(line, (size * width) / 2, size * (1.4 + 1.2 * row)));
  return rawPicture(core, context);
}

/** Returns the shared device, and a function that gives up this use of it. @param {Core} core */
function useDevice(core) {
  const entry = (shared ??= { device: core.Device.open((/** @type {string} */ text, /** @type {string} */ font) => drawText(core, text, font)), users: 0 });
  entry.users++;
  const release = (hasFailed = false) => {
    if ((--entry.users === 0 || hasFailed) && shared === entry) shared = undefined;
    // Firefox stops drawing the whole page if a device is destroyed after it has drawn on a canvas.
    if (entry.users === 0 && !navigator.userAgent.includes("Firefox/")) entry.device.then((device) => device.destroy(), () => {});
  };
  return { device: entry.device, release };
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {import("./flockfield.js").Options} options
 * @returns {import("./flockfield.js").Piece}
 */
export function mountPlayer(canvas, options) {
  const { files = {}, pointer = "repel", poster, onError = console.error } = options;
  const events = new EventTarget();
  const emit = (/** @type {string} */ name, /** @type {unknown} */ detail = null) => events.dispatchEvent(new CustomEvent(name, { detail }));
  const listening = new AbortController();
  const { signal } = listening;
  const calm = matchMedia("(prefers-reduced-motion: reduce)");
  const originalBackground = canvas.style.background;

  let scene = options.scene ?? "";
  /** @type {Record<string, unknown>} */
  let changes = { ...(options.transparent ? { "view.transparent": true } : {}), ...options.set };
  /** What the scene's files are relative to. @type {string | URL} */
  let base = document.baseURI;
  /** @type {import("./core.js").Player | undefined} */
  let player;
  /** @type {ReturnType<typeof useDevice> | undefined} */
  let use;
  /** Whether the page has asked to play or to pause. Until it does, the visitor's preference decides. */
  let wantsPlay = options.paused ? false : /** @type {boolean | undefined} */ (undefined);
  let isOnScreen = false;
  let wasPlaying = false;
  let restarts = 0;
  /** @type {string[]} */
  let errors = [];
  /** The pending animation frame, and the time of the last one that was drawn. */
  let request = 0;
  let lastTime = NaN;

  const isPlaying = () => Boolean(player) && isOnScreen && (wantsPlay ?? !calm.matches);
  const pixelSize = () => [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));

  /** The poster lies behind the canvas, so it shows until the first frame is drawn. @param {boolean} isShown */
  function showPoster(isShown) {
    canvas.style.background = isShown && poster ? `center / contain no-repeat url(${JSON.stringify(String(poster))})` : originalBackground;
  }

  /** @param {unknown} cause */
  function fail(cause) {
    const error = cause instanceof Error ? cause : new Error(String(cause));
    errors = [error.message];
    showPoster(true);
    emit("error", error);
    return error;
  }

  function stop(hasFailed = false) {
    player?.free();
    player = undefined;
    use?.release(hasFailed);
    use = undefined;
    update();
  }

  /** @param {unknown} cause */
  async function recover(cause) {
    const device = use?.device;
    player?.free();
    player = undefined;
    const hasFailed = (await device)?.has_failed();
    stop(hasFailed);
    if (hasFailed && restarts++ < MAX_RESTARTS) await inTurn(start).catch(onError);
    else onError(fail(cause));
  }

  /** @param {number} time */
  function frame(time) {
    request = 0;
    if (!player) return;
    const [width, height] = pixelSize();
    let isDrawn = false;
    try {
      isDrawn = player.frame(isPlaying() ? (time - lastTime) / 1000 : 0, width, height);
    } catch (cause) {
      return void recover(cause);
    }
    if (isPlaying() || !isDrawn) request = requestAnimationFrame(frame);
    if (isDrawn) {
      lastTime = isPlaying() ? time : NaN;
      showPoster(false);
      emit("frame", { steps: player.steps() });
    }
  }

  /** Starts or stops the frames, after anything that may have changed whether they should run. */
  function update() {
    const showsPoster = !isPlaying() && player?.steps() === 0 && Boolean(poster);
    if (showsPoster) showPoster(true);
    if (player && isOnScreen && !showsPoster) request ||= requestAnimationFrame(frame);
    if (isPlaying() !== wasPlaying) {
      wasPlaying = !wasPlaying;
      lastTime = NaN;
      emit(wasPlaying ? "play" : "pause");
    }
  }

  /** @param {Core} core @param {string} name @param {boolean} isPicture @param {Source} [source] */
  async function load(core, name, isPicture, source = files[name]) {
    const builtIn = name.startsWith(BUILT_IN) ? new URL(`samples/${name.slice(BUILT_IN.length)}`, import.meta.url) : undefined;
    const bytes = await (source ? bytesOf(source, document.baseURI) : bytesOf(builtIn ?? name, base));
    if (FONT_FILE.test(name)) document.fonts.add(await new FontFace(familyOf(name), bytes).load());
    return isPicture ? decodePicture(core, name, bytes) : bytes;
  }

  async function start() {
    try {
      await checkWebGpu();
      const [core, source] = await Promise.all([loadCore(), sceneOf(scene)]);
      base = source.base;
      const draft = source.bytes ? core.Draft.parse(new TextDecoder().decode(source.bytes), source.name) : core.Draft.named(source.name || "boids", options.allowCode ?? false);
      draft.set(Object.keys(changes), Object.values(changes));
      const pictures = draft.pictures();
      await Promise.all([...new Set(draft.files())].map(async (name) => draft.add_file(name, await load(core, name, pictures.includes(name)))));
      if (signal.aborted) return;
      player?.free();
      player = undefined;
      use ??= useDevice(core);
      const isBuiltIn = !source.bytes && !/(^|#)ff\d+-/.test(source.name) && !("particles.count" in changes);
      const started = await core.Player.start(await use.device, draft, canvas, new Uint32Array(pixelSize()), options.fit ?? isBuiltIn);
      if (signal.aborted) return started.free();
      player = started;
      errors = [];
      emit("ready");
      update();
    } catch (cause) {
      if (!signal.aborted) throw fail(cause);
    }
  }

  /** The latest piece of work. Loading takes time, and changes must still happen in the order that they were asked for. */
  let latest = Promise.resolve();
  /** @param {() => Promise<void>} work */
  function inTurn(work) {
    const done = latest.then(work);
    latest = done.catch(() => {});
    return done;
  }

  /** @param {string} key @param {unknown} value */
  async function set(key, value) {
    const core = await loadCore();
    const isPicture = /\.(image|svg)$/.test(key);
    const isFile = isPicture || /[._](weights|points|file|table|tracks)$/.test(key) || (key.endsWith(".font") && FONT_FILE.test(String(value)));
    if (isFile && value !== null) {
      const name = typeof value === "string" ? value : key;
      const contents = await load(core, name, isPicture, typeof value === "string" ? files[name] : /** @type {Source} */ (value));
      player?.add_file(name, contents);
      player?.set(key, name);
    } else {
      player?.set(key, value);
    }
    update();
  }

  /** @param {PointerEvent} event */
  function point(event) {
    const area = canvas.getBoundingClientRect();
    const place = [(event.clientX - area.left) / area.width, (event.clientY - area.top) / area.height];
    const hasLeft = event.type === "pointercancel" || event.type === "pointerleave" || (event.type === "pointerup" && event.pointerType === "touch");
    const isInside = !hasLeft && place.every((fraction) => fraction >= 0 && fraction <= 1);
    if (isPlaying()) player?.point(new Float32Array(isInside ? place : []), { repel: -1, attract: 1, none: 0 }[pointer], event.buttons > 0);
  }

  // The size of a canvas that has no CSS size follows its pixels, so on a dense screen it would grow in every frame.
  const { clientWidth, clientHeight } = canvas;
  if (devicePixelRatio !== 1 && clientWidth === canvas.width && clientHeight === canvas.height) {
    canvas.style.width ||= `${clientWidth}px`;
  }
  // Text often lies over a piece, so the pointer is followed on the whole page.
  for (const name of /** @type {const} */ (["pointermove", "pointerdown", "pointerup", "pointercancel", "pointerleave"])) {
    document.documentElement.addEventListener(name, point, { signal, passive: true });
  }
  calm.addEventListener("change", update, { signal });
  const visibility = new IntersectionObserver((entries) => {
    isOnScreen = entries[entries.length - 1].isIntersecting;
    update();
  });
  const resizing = new ResizeObserver(update);
  visibility.observe(canvas);
  resizing.observe(canvas);

  return withEvents({
    ready: inTurn(start),
    set: (/** @type {string} */ key, /** @type {unknown} */ value) => inTurn(() => set(key, value)),
    get: (/** @type {string} */ key) => player?.get(key),
    play() {
      wantsPlay = true;
      update();
    },
    pause() {
      wantsPlay = false;
      update();
    },
    restart() {
      player?.restart();
      update();
    },
    navigate(/** @type {Source} */ next) {
      scene = next;
      changes = options.transparent ? { "view.transparent": true } : {};
      return inTurn(start);
    },
    status: () => player ? { scene: player.title(), steps: player.steps(), particles: player.particles(), playing: isPlaying(), errors } : null,
    remove() {
      listening.abort();
      visibility.disconnect();
      resizing.disconnect();
      cancelAnimationFrame(request);
      showPoster(false);
      return inTurn(async () => stop());
    },
  }, events);
}
