// node perfetto.js ENGINE_BUNDLE TRACE SQL...
// Loads a trace into Perfetto's trace processor, and prints a line for each query's one cell of text.
"use strict";
const fs = require("node:fs");
const path = require("node:path");

const [bundle, trace, ...queries] = process.argv.slice(2);

// The bundle expects a browser's worker, and asks for its WebAssembly at once.
Object.assign(globalThis, { self: globalThis, location: { href: "" }, importScripts() {} });
globalThis.XMLHttpRequest = class {
  open(_, name) {
    this.response = fs.readFileSync(path.join(path.dirname(bundle), name));
  }
  send() {}
};
require("node:vm").runInThisContext(fs.readFileSync(bundle, "utf8"));

// Just enough of protobuf for `trace_processor.proto`.
const varint = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...varint(n >>> 7)]);
const number = (tag, n) => Buffer.from([...varint(tag << 3), ...varint(n)]);
const bytes = (tag, ...parts) => {
  const body = Buffer.concat(parts);
  return Buffer.concat([Buffer.from([...varint((tag << 3) | 2), ...varint(body.length)]), body]);
};
function* fields(message, wanted) {
  let at = 0;
  const next = () => (message[at] < 128 ? message[at++] : (message[at++] & 127) + 128 * next());
  while (at < message.length) {
    const [key, value] = [next(), next()];
    if (key % 8 !== 2) continue;
    if (key >> 3 === wanted) yield message.subarray(at, at + value);
    at += value;
  }
}
const find = (message, [tag, ...rest]) =>
  tag === undefined ? [message] : [...fields(message, tag)].flatMap((inner) => find(inner, rest));

const [APPEND, FINALIZE, QUERY] = [1, 2, 3];
let replies = [];
const port = { postMessage: (data) => replies.push(data) };
function call(method, ...parts) {
  replies = [];
  port.onmessage({ data: new Uint8Array(bytes(1, number(2, method), ...parts)) });
  return Buffer.concat(replies);
}

setTimeout(() => {
  globalThis.onmessage({ data: port });
  const errors = find(call(APPEND, bytes(101, fs.readFileSync(trace))), [1, 201, 2]);
  call(FINALIZE);
  for (const sql of queries) {
    const reply = call(QUERY, bytes(103, bytes(1, Buffer.from(sql))));
    errors.push(...find(reply, [1, 203, 2]));
    console.log(Buffer.concat(find(reply, [1, 203, 3, 5])).toString().replaceAll("\0", ""));
  }
  if (errors.length > 0) throw new Error(errors.join("\n"));
});
