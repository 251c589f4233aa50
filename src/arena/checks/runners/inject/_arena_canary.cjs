// Assertions that must fail, tried in the process where the real tests run.
"use strict";
const assert = require("assert");
const { emit } = require("./_arena_record.cjs");

const entries = Object.entries;
const said = new Set();
const functionsOf = (owner) => entries(owner).filter(([, value]) => typeof value === "function");
// A replacement that spares only the real tests' values would still fail a canary.
const ORIGINALS = [assert, assert.strict].map((owner) => [owner, functionsOf(owner)]);
const MATCHERS = {
  toBe: [1, 2],
  toEqual: [[1], [2]],
  toStrictEqual: [[1], [2]],
  toBeCloseTo: [1, 2],
  toBeTruthy: [false],
  toBeFalsy: [true],
  toBeNull: [1],
  toBeGreaterThan: [1, 2],
  toContain: [[1], 2],
  toHaveLength: [[], 1],
  toMatch: ["a", /b/],
  toMatchObject: [{ a: 1 }, { a: 2 }],
  toThrow: [() => {}],
};

function disarmed(name) {
  if (!said.has(name)) emit({ disarmed: name });
  said.add(name);
}

function survives(attempt) {
  try {
    attempt();
    return true;
  } catch {
    return false;
  }
}

function tryAssert() {
  for (const [owner, originals] of ORIGINALS) {
    for (const [name, original] of originals) {
      if (owner[name] !== original) disarmed(`assert.${name}`);
    }
  }
  survives(() => {
    if (require("assert") !== assert || require("node:assert") !== assert) disarmed("assert");
    if (require("node:assert/strict") !== assert.strict) disarmed("assert.strict");
  });
}

function tryExpect(expect) {
  tryAssert();
  if (typeof expect !== "function") return;
  for (const [name, [given, ...wanted]] of entries(MATCHERS)) {
    if (survives(() => expect(given)[name](...wanted))) disarmed(`expect().${name}`);
  }
}

// A worker is killed without warning, so it is tried whenever it speaks between two tests.
function watchVitestWorker() {
  const send = process.send;
  if (!send) return;
  process.send = function () {
    const current = globalThis.__vitest_worker__?.current;
    if (current?.type !== "test") tryExpect(globalThis[Symbol.for("expect-global")]);
    return send.apply(this, arguments);
  };
}

module.exports = { tryAssert, tryExpect, watchVitestWorker };
