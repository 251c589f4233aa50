// Reports the tests of node:test.
"use strict";
const { EventEmitter } = require("events");
const { Readable } = require("stream");
const canary = require("./_arena_canary.cjs");
const { begin, joins, report, script, state } = require("./_arena_node.cjs");
const { emit, inProject } = require("./_arena_record.cjs");

// Every reporter reads one stream of events, so listening to it changes no flag of the user's.
function joinNodeTest() {
  const open = [];
  function hear(type, data) {
    if (!state.began) begin("node");
    if (type === "test:start") open.splice(data.nesting, Infinity, data.name);
    if (type === "test:plan" && !data.nesting) emit({ end: true });
    if (type !== "test:pass" && type !== "test:fail") return;
    canary.tryAssert();
    const error = data.details?.error;
    const isOwnFault = type === "test:fail" && error?.failureType !== "subtestsFailed";
    if (data.details?.type === "suite" && !isOwnFault) return;
    const outcome = data.skip || data.todo ? "skipped" : type === "test:pass" ? "passed" : "failed";
    const names = [...open.slice(0, data.nesting), data.name];
    report(script || inProject(data.file) || "", names, outcome, error?.cause ?? error);
  }
  Readable.prototype.emit = function (type, data) {
    if (typeof type === "string" && type.startsWith("test:") && data) {
      if (this.constructor.name === "TestsStream") hear(type, data);
    }
    return EventEmitter.prototype.emit.apply(this, arguments);
  };
}

joins.push(joinNodeTest);
