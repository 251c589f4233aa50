// Adds the reporter in _arena_vitest.mjs to vitest's arguments, and watches its workers.
"use strict";
const path = require("path");
const { isMainThread } = require("worker_threads");
const canary = require("./_arena_canary.cjs");
const { state } = require("./_arena_node.cjs");
const { BUSY } = require("./_arena_record.cjs");
const selection = require("./_arena_selection.cjs");

function joinVitest() {
  const words = process.argv.slice(2);
  if (["list", "bench", "init"].includes(words[0])) return;
  const added = [`--reporter=${path.join(__dirname, "_arena_vitest.mjs")}`];
  if (!words.some((word) => word.startsWith("--reporter"))) added.push("--reporter=default");
  for (const file of selection.leftOutFiles()) {
    // The value is a glob, from vitest's own folder.
    const place = path.relative(".", path.join(process.env.ARENA_CHECKOUT, file));
    if (/^\w[\w./-]*$/.test(place)) added.push(`--exclude=${place}`);
  }
  const end = words.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end + 2, 0, ...added);
}

if (/\/vitest(\.mjs)?$/.test(process.argv[1] ?? "")) {
  state.isClaimed = true;
  if (!process.env[BUSY] && isMainThread) joinVitest();
} else if (process.env.VITEST) {
  state.isClaimed = true;
  canary.watchVitestWorker();
}
