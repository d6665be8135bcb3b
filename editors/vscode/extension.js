// Tells VS Code how to start the adapter, which does everything else.
"use strict";
const vscode = require("vscode");

exports.activate = (context) => {
  const factory = {
    createDebugAdapterDescriptor({ workspaceFolder }) {
      const command = vscode.workspace.getConfiguration("warpsim", workspaceFolder).get("path");
      return new vscode.DebugAdapterExecutable(command, ["debug", "--dap"], { cwd: workspaceFolder?.uri.fsPath });
    },
  };
  context.subscriptions.push(vscode.debug.registerDebugAdapterDescriptorFactory("warpsim", factory));
};
