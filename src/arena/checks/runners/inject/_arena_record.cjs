// Writes the records that Arena reads, and places errors in the project.
"use strict";
const { appendFileSync } = require("fs");
const path = require("path");

const BUSY = "ARENA_REPORTING";
const ROOT = `${process.env.ARENA_CHECKOUT}/`;
const NAME = `${process.pid}-${Math.random().toString(36).slice(2)}.jsonl`;
const FILE = path.join(__dirname, "..", "reports", NAME);
const stringify = JSON.stringify;

function emit(record) {
  try {
    appendFileSync(FILE, `${stringify(record)}\n`);
  } catch {
    // A test may have dropped its right to write. Its results will then count as missing.
  }
}

function inProject(file) {
  if (typeof file !== "string" || file.includes("/node_modules/")) return undefined;
  const whole = file.startsWith("file://") ? decodeURI(file.slice(7)) : path.resolve(file);
  return whole.startsWith(ROOT) ? whole.slice(ROOT.length) : undefined;
}

function placeOf(stack) {
  const frames = /^\s+at (?:.*? \()?((?:file:\/\/)?\/.*?):(\d+):\d+\)?$/gm;
  for (const [, where, line] of String(stack).matchAll(frames)) {
    const file = inProject(where);
    if (file) return { file, line: Number(line) };
  }
  return {};
}

function failure(error) {
  const text = String(error?.message ?? error ?? "").split(/\n\s+at /)[0];
  return { message: text.slice(0, 300), ...placeOf(error?.stack ?? error) };
}

module.exports = { BUSY, FILE, emit, failure, inProject, placeOf };
