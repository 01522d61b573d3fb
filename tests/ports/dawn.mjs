// @ts-check
// Validates a folder of WGSL with Dawn, the WebGPU of Chrome: node dawn.mjs PACKAGE FOLDER
// PACKAGE is the folder of the npm package `webgpu`. Each fault is printed as a line of JSON.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [library, folder] = process.argv.slice(2);
const { create } = await import(pathToFileURL(join(library, "index.js")).href);
// The null back end validates everything and needs no GPU.
const gpu = create(["backend=null"]);

// The device has the default limits, which are the minimum that a page can get.
const device = await (await gpu.requestAdapter()).requestDevice({ requiredFeatures: ["subgroups"] });

/** @param {string} text @returns {Promise<string[]>} */
async function faultsOf(text) {
  // A fast path never reaches a browser and may exceed those limits, so only its WGSL is checked.
  const isFastPath = !/^\/\/ Adapters: .*(plain|software)/m.test(text);
  // Naga needs no directive for subgroups, and Dawn does.
  const code = /subgroup[A-Z]/.test(text) ? `enable subgroups; ${text}` : text;
  device.pushErrorScope("validation");
  const module = device.createShaderModule({ code });
  const { messages } = await module.getCompilationInfo();
  // Chrome prints warnings on the console of every visitor, so they count too.
  const faults = [...messages].map(({ lineNum, message }) => `line ${lineNum}: ${message}`);
  if (faults.length === 0 && !isFastPath) {
    for (const [, entryPoint] of text.matchAll(/@compute[^{]*?fn\s+(\w+)/g)) {
      device.createComputePipeline({ layout: "auto", compute: { module, entryPoint } });
    }
  }
  const error = await device.popErrorScope();
  return error && faults.length === 0 ? [error.message] : faults;
}

for (const name of readdirSync(folder).sort()) {
  const shader = join(folder, name);
  const text = readFileSync(shader, "utf8");
  // Dawn does not know wgpu's own extension, which the engine only uses on Vulkan.
  if (!text.includes("wgpu_cooperative_matrix")) {
    console.log(JSON.stringify({ shader, faults: await faultsOf(text) }));
  }
}
// Dawn keeps Node alive for as long as `gpu` exists.
process.stdout.write("", () => process.exit(0));
