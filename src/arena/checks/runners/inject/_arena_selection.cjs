// Leaves the listed tests' files out of a run, or watches whether another file can affect them.
"use strict";
const fs = require("fs");
const path = require("path");
const { syncBuiltinESMExports } = require("module");
const { emit, FILE } = require("./_arena_record.cjs");

// Each test file has a process of its own, so only these can reach another file's tests.
const WRITES =
  /^(write|append|copy|cp|rename|rm|unlink|mkdir|link|symlink|truncate|chmod|createWrite)/;
const OPENS = /^open(Sync)?$/;

// The file that `Instrumentation` writes holds a mode, then one test id a line.
function readSelection() {
  const file = path.join(__dirname, "selection");
  const [mode, ...tests] = fs.existsSync(file) ? fs.readFileSync(file, "utf8").split("\n") : [""];
  const files = new Map();
  for (const test of tests) {
    const home = test.split("::")[0];
    if (!files.has(home)) files.set(home, []);
    files.get(home).push(test);
  }
  return { mode, files };
}

const { mode, files } = readSelection();
const selection = { isWatching: false, leavesOut, leftOutFiles, watch };

// Reports the file's tests as left out, if they are.
function leavesOut(file) {
  if (mode !== "skip" || !files.has(file)) return false;
  emit({ left_out: files.get(file) });
  return true;
}

function leftOutFiles() {
  return [...files.keys()].filter(leavesOut);
}

function notice(owner, name, isEffect = () => true) {
  const original = owner[name];
  if (typeof original !== "function") return;
  owner[name] = new Proxy(original, {
    apply(target, self, given) {
      if (given[0] !== FILE && isEffect(...given)) emit({ side_effects: [name] });
      return Reflect.apply(target, self, given);
    },
  });
}

function opensForWriting(_file, flags = "r") {
  return typeof flags !== "function" && /[wa+1-9]/.test(flags);
}

function watch(file) {
  if (mode !== "watch" || files.has(file)) return;
  selection.isWatching = true;
  for (const owner of [fs, fs.promises]) {
    for (const name of Object.keys(owner)) {
      // A descriptor was either opened for writing, which is noticed, or is a standard stream.
      if (WRITES.test(name)) notice(owner, name, (target) => typeof target !== "number");
      if (OPENS.test(name)) notice(owner, name, opensForWriting);
    }
  }
  const children = require("child_process");
  for (const name of ["spawnSync", "execSync", "execFileSync"]) notice(children, name);
  notice(children.ChildProcess.prototype, "spawn");
  notice(require("net").Socket.prototype, "connect");
  notice(require("net").Server.prototype, "listen");
  process.on("worker", () => emit({ side_effects: ["worker"] }));
  notice(process, "dlopen");
  syncBuiltinESMExports();
}

module.exports = selection;
