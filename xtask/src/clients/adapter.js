// node adapter.js WARPSIM, in the repository's root.
// Debugs the tutorial's kernel with Microsoft's test client, started as the VS Code extension asks.
"use strict";
const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const Module = require("node:module");
const path = require("node:path");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

/** Activates the extension with a stand-in for VS Code, and gives the adapter that it describes. */
function adapter(warpsim, folder) {
  const manifest = require(path.resolve("editors/vscode/package.json"));
  const settings = manifest.contributes.configuration.properties;
  const factories = {};
  const vscode = {
    workspace: { getConfiguration: (section) => ({ get: (key) => settings[`${section}.${key}`] && warpsim }) },
    debug: { registerDebugAdapterDescriptorFactory: (type, factory) => (factories[type] = factory) },
    DebugAdapterExecutable: function (...parts) {
      return parts;
    },
  };
  const load = Module._load;
  Module._load = (name, ...rest) => (name === "vscode" ? vscode : load(name, ...rest));
  require(path.resolve("editors/vscode", manifest.main)).activate({ subscriptions: [] });
  const session = { workspaceFolder: { uri: { fsPath: folder } } };
  return factories[manifest.contributes.debuggers[0].type].createDebugAdapterDescriptor(session);
}

async function main() {
  const folder = path.resolve("examples/softmax");
  const process_ = spawn(...adapter(process.argv[2], folder));
  const client = new DebugClient("", "", "warpsim");
  client.defaultTimeout = 60000;
  client.connect(process_.stdout, process_.stdin);
  const stop = async (request, reason) => {
    const [event] = await Promise.all([client.waitForEvent("stopped"), request()]);
    assert.equal(event.body.reason, reason);
    const { threadId } = event.body;
    return { threadId, frame: (await client.stackTraceRequest({ threadId })).body.stackFrames[0] };
  };
  const value = async (expression) => (await client.evaluateRequest({ expression, context: "watch" })).body;

  const store = { path: path.join(folder, "softmax.cu"), line: 12 };
  await client.hitBreakpoint({ program: "test.toml", stopOnEntry: false }, store);
  const { threads } = (await client.threadsRequest()).body;
  assert.match(threads[0].name, /^block 0 warp 0/);
  const first = { threadId: threads[0].id };
  const source = { path: store.path };
  await client.setBreakpointsRequest({ source, breakpoints: [{ line: 11, condition: "blockIdx.x == 1" }] });
  const there = await stop(() => client.continueRequest(first), "breakpoint");
  assert.deepEqual([there.frame.line, (await value("block")).result], [11, "1"]);

  const later = await stop(() => client.nextRequest(there), "step");
  assert.notEqual(later.frame.line, 11);
  assert.deepEqual((await stop(() => client.stepBackRequest(there), "step")).frame, there.frame);
  const { scopes } = (await client.scopesRequest({ frameId: there.frame.id })).body;
  const registers = scopes.find((scope) => scope.presentationHint === "registers");
  assert.equal((await client.variablesRequest(registers)).body.variables[0].name, "R0");
  const code = { memoryReference: there.frame.instructionPointerReference, instructionCount: 1 };
  assert.equal((await client.disassembleRequest(code)).body.instructions[0].line, 11);

  await client.setBreakpointsRequest({ source, breakpoints: [] });
  const end = await stop(() => client.continueRequest(there), "exception");
  assert.match((await client.exceptionInfoRequest(end)).body.description, /NaN/);
  const { dataId } = (await client.dataBreakpointInfoRequest({ name: "y[64]" })).body;
  await client.setDataBreakpointsRequest({ breakpoints: [{ dataId }] });
  const wrote = await stop(() => client.reverseContinueRequest(end), "data breakpoint");
  assert.deepEqual([wrote.frame.line, (await value("y[64]")).result], [12, "0.0"]);
  const { data } = (await client.send("readMemory", { ...(await value("x")), offset: 4 * 64, count: 4 })).body;
  assert.equal(Buffer.from(data, "base64").readFloatLE(), -128);

  const exited = new Promise((resolve) => process_.on("exit", resolve));
  await client.disconnectRequest();
  assert.equal(await exited, 0);
}

main().then(
  () => process.exit(0),
  (error) => {
    console.error(error);
    process.exit(1);
  },
);
