// Repeats the tests' calls with a comparison forced to miss, and on nearby inputs.
// Instrumented source calls `call` and `see`. `_arena_probe.py` writes the same records.
"use strict";
const fs = require("fs");
const util = require("util");
const vm = require("vm");

// Taken now, since a test may replace them with fakes.
const { appendFileSync } = fs;
const { uptime } = require("os");
const plan = JSON.parse(fs.readFileSync(`${__dirname}/plan.json`, "utf8"));
const timed = { script: new vm.Script("run()"), context: vm.createContext({}) };
const probed = new Set();
const spent = new Map();
let state = { active: [], isRecording: false, sites: {}, forced: -1 };

function write(record) {
  appendFileSync(`${__dirname}/${process.pid}.jsonl`, `${JSON.stringify(record)}\n`);
}

// Records a site's outcome, and tells whether to force it to miss.
function note(site, isHit) {
  // A recursive call reaches every smaller input, which says nothing about this one.
  if (!state.isRecording || new Set(state.active).size < state.active.length) return false;
  state.sites[site] = isHit || Boolean(state.sites[site]);
  return isHit && site === state.forced;
}

function table(site, rows) {
  if (util.types.isMap(rows)) {
    return { get: (key) => (note(site, rows.has(key)) ? undefined : rows.get(key)) };
  }
  if (!isRecord(rows) || typeof rows.get === "function") return rows;
  return new Proxy({}, { get: (_, key) => (note(site, key in rows) ? undefined : rows[key]) });
}

exports.see = (site, value) => {
  const [mode, keys] = plan.sites[site];
  if (mode === "table") return table(site, value);
  if (mode === "switch") return note(site, keys.includes(value)) ? Symbol("missing") : value;
  return note(site, Boolean(value) === (mode === "equal")) ? mode !== "equal" : value;
};

function isRecord(value) {
  return Object.prototype.toString.call(value) === "[object Object]";
}

function plain(value, depth = 5) {
  if (value === null || value === undefined) return null;
  if (typeof value === "bigint") return Number(value);
  if (typeof value !== "object") return typeof value === "function" ? "function" : value;
  const isListed = Array.isArray(value) || util.types.isMap(value) || util.types.isSet(value);
  if (!depth || !(isListed || isRecord(value))) return util.inspect(value, { depth: 0 });
  const items = isListed ? [...value] : Object.entries(value);
  return items.slice(0, 500).map((item) => plain(item, depth - 1));
}

function copied(value, depth = 5) {
  if (Array.isArray(value)) return depth ? value.map((item) => copied(item, depth - 1)) : value;
  // An instance may have private fields, which a copy would lack.
  const isLiteral = isRecord(value) && !Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value);
  if (!depth || !isLiteral) return value;
  return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, copied(v, depth - 1)]));
}

// Lists the places of the inputs: arguments, and the fields of those that have some.
function parts(holder, depth = 3) {
  return Object.keys(holder).slice(0, 20).flatMap((key) => {
    const value = holder[key];
    if (Array.isArray(value) || /^(number|string|boolean|bigint)$/.test(typeof value)) {
      return [[holder, key]];
    }
    return depth && isRecord(value) ? parts(value, depth - 1) : [];
  });
}

function places(size) {
  const all = [0, 1, 2, 3, 4, 5, 6, 7].map((step) => Math.floor((step * (size - 1)) / 7));
  return size ? [...new Set(all)] : [];
}

function nearText(text) {
  const found = [text + text.slice(-1), text.slice(0, 1) + text, text.slice(1), text.slice(0, -1)];
  found.push(text + text, `${text}a`);
  for (const at of places(text.length)) {
    // One of the text's own characters is the likeliest to leave it valid.
    const own = [...(text.slice(at) + text)].filter((char) => char !== text[at]).slice(0, 1);
    for (const char of [...own, String.fromCharCode(text.charCodeAt(at) ^ 1)]) {
      found.push(text.slice(0, at) + char + text.slice(at + 1));
    }
  }
  return [...new Set(found)].filter((other) => other.trim() !== text.trim());
}

function nearList(items) {
  if (!items.length) return [[1]];
  const found = [items.slice(1), items.slice(0, -1), [...items, items.at(-1)], [...items, ...items]];
  for (const at of places(items.length)) {
    for (const other of near(items[at]).slice(0, 3)) {
      found.push(items.map((item, place) => (place === at ? other : item)));
    }
  }
  return found;
}

function near(value) {
  const steps = [1, -1, 2, -2, 3, -3, 4, 5, 7, 10, -10, 100, 400, 1000];
  if (typeof value === "boolean") return [!value];
  if (typeof value === "number") return steps.map((step) => value + step);
  if (typeof value === "bigint") return steps.map((step) => value + BigInt(step));
  if (typeof value === "string") return nearText(value);
  if (Array.isArray(value)) return nearList(value);
  const keys = isRecord(value) ? Object.keys(value).slice(0, 4) : [];
  return keys.flatMap((key) => near(value[key]).slice(0, 1).map((v) => ({ ...value, [key]: v })));
}

// A promise cannot be awaited here, but one that has already settled shows its value.
function outcomeOf(result) {
  if (!util.types.isPromise(result)) return { result: plain(result) };
  result.catch(() => {});
  const shown = util.inspect(result, { breakLength: Infinity, compact: true, depth: 4 });
  const text = shown.replace(/^Promise \{\s*|(,\s*\[?Symbol\(.*)?\s*\}$/gs, "");
  if (text.startsWith("<")) return { error: text.slice(0, 10) };
  try {
    return { result: plain(JSON.parse(text.replaceAll("'", '"'))) };
  } catch {
    return { result: text };
  }
}

// `given` holds the fields of `this`, and then the arguments.
function attempt({ number, body, self, given }, forced = -1, part = -1, other = null) {
  const own = copied(given);
  const [holder, key] = part >= 0 ? parts(own)[part] : [{}, ""];
  const kept = holder[key];
  Reflect.set(holder, key, copied(other));
  state = { active: [number], isRecording: true, sites: {}, forced };
  try {
    Object.assign(self, own[0]);
    timed.context.run = () => body(...own.slice(1));
    const result = timed.script.runInContext(timed.context, { timeout: 250 });
    // A function that returns nothing may have changed its arguments.
    return { ...outcomeOf(result === undefined ? own : result), sites: state.sites };
  } catch (error) {
    return { error: String(error?.name), sites: state.sites };
  } finally {
    Reflect.set(holder, key, kept);
  }
}

function probe(call) {
  const told = (outcome) => JSON.stringify({ ...outcome, sites: null });
  const tested = attempt(call);
  const hits = Object.keys(tested.sites).filter((site) => tested.sites[site]).map(Number);
  const decisive = hits.filter((site) => told(attempt(call, site)) !== told(tested));
  const inputs = parts(call.given).map(([holder, key]) => holder[key]);
  const varied = decisive.length || plan.always.includes(call.number) ? inputs : [];
  const nearby = varied.flatMap((value, part) =>
    near(value)
      .slice(0, Math.max(6, Math.floor(60 / inputs.length)))
      .map((other) => ({ part, input: plain(other), ...attempt(call, -1, part, other) })),
  );
  write({ function: call.number, inputs: plain(inputs), tested, decisive, nearby });
}

function consider(call, reasons) {
  const [mostCalls, mostSeconds] = plan.budget;
  const used = reasons.map((reason) => spent.get(reason) ?? [0, 0]);
  if (!used.some(([calls, seconds]) => calls < mostCalls && seconds < mostSeconds)) return;
  const identity = JSON.stringify([call.number, plain(call.given)]);
  if (probed.has(identity)) return;
  probed.add(identity);
  const [began, outer, fields] = [uptime(), state, { ...call.self }];
  try {
    probe(call);
  } finally {
    state = outer;
    for (const key of Object.keys(fields)) Reflect.set(call.self, key, fields[key]);
  }
  const took = uptime() - began;
  reasons.forEach((reason, at) => spent.set(reason, [used[at][0] + 1, used[at][1] + took]));
}

exports.call = (number, owner, args, body) => {
  const self = isRecord(owner) && !Object.isFrozen(owner) ? owner : {};
  const always = plan.always.includes(number) ? [`function ${number}`] : [];
  const given = state.isRecording ? null : copied([{ ...self }, ...args]);
  const isOutermost = given !== null && always.length + parts(given).length > 0;
  if (isOutermost) Object.assign(state, { isRecording: true, sites: {} });
  state.active.push(number);
  try {
    return body(...args);
  } finally {
    state.active.pop();
    if (isOutermost) {
      state.isRecording = false;
      const hits = Object.keys(state.sites).filter((site) => state.sites[site]);
      consider({ number, body, self, given }, [...always, ...hits]);
    }
  }
};

exports.loaded = (path) => write({ loaded: path });
