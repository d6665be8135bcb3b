//! `debug --dap`, as a client that speaks the protocol sees it. `cargo xtask clients` has Microsoft's own.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, line_of};
use crate::{MODULES, record, two_products, with_matmul};

struct Client {
    adapter: Child,
    replies: BufReader<ChildStdout>,
    sent: u64,
}

impl Client {
    fn start(sandbox: &Sandbox, arguments: &str) -> Client {
        let mut command = sandbox.command(&format!("debug --dap {arguments}"));
        let mut adapter = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let replies = BufReader::new(adapter.stdout.take().unwrap());
        let mut client = Client {
            adapter,
            replies,
            sent: 0,
        };
        assert_eq!(
            client.ask("initialize", json!({"adapterID": "warpsim"}))["supportsStepBack"],
            true
        );
        client
    }

    fn launched(sandbox: &Sandbox, configuration: Value) -> (Client, Value) {
        let mut client = Client::start(sandbox, "");
        client.ask("launch", configuration);
        let stop = client.go("configurationDone", json!({}));
        (client, stop)
    }

    fn next(&mut self, key: &str, wanted: Value) -> Value {
        loop {
            let mut header = String::new();
            (0..2).for_each(|_| drop(self.replies.read_line(&mut header)));
            let mut body = vec![
                0;
                header
                    .strip_prefix("Content-Length: ")
                    .unwrap()
                    .trim()
                    .parse()
                    .unwrap()
            ];
            self.replies.read_exact(&mut body).unwrap();
            let message: Value = serde_json::from_slice(&body).unwrap();
            if message[key] == wanted {
                return message;
            }
        }
    }

    fn respond_to(&mut self, command: &str, arguments: Value) -> Value {
        self.sent += 1;
        let body = json!({"seq": self.sent, "type": "request", "command": command, "arguments": arguments}).to_string();
        write!(
            self.adapter.stdin.as_ref().unwrap(),
            "Content-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        self.next("request_seq", self.sent.into())
    }

    #[track_caller]
    fn ask(&mut self, command: &str, arguments: Value) -> Value {
        let mut response = self.respond_to(command, arguments);
        assert_eq!(response["success"], true, "{response}");
        response["body"].take()
    }

    /// Gives the stop that a request leads to.
    #[track_caller]
    fn go(&mut self, command: &str, arguments: Value) -> Value {
        self.ask(command, arguments);
        self.next("event", "stopped".into())["body"].take()
    }

    fn frame(&mut self, stop: &Value) -> Value {
        self.ask("stackTrace", json!({"threadId": stop["threadId"]}))["stackFrames"][0].take()
    }

    fn value(&mut self, expression: &str) -> Value {
        self.ask(
            "evaluate",
            json!({"expression": expression, "context": "watch"}),
        )
    }

    fn children(&mut self, parent: &Value, start: u64, count: u64) -> Value {
        self.ask("variables", json!({"variablesReference": parent["variablesReference"], "start": start, "count": count}))["variables"].take()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = (self.adapter.kill(), self.adapter.wait());
    }
}

fn recorded(module: &str) -> Sandbox {
    let sandbox = with_matmul(module);
    sandbox.copy("examples/matmul.cu", "matmul.cu");
    record(&sandbox, &two_products("0.5"), "t.trace");
    sandbox
}

#[test]
fn a_conditional_breakpoint_is_reached_in_both_directions() {
    for module in MODULES {
        let (sandbox, line) = (recorded(module), line_of("examples/matmul.cu", "= sum;"));
        let mut client = Client::start(&sandbox, "t.trace");
        // This client sets breakpoints before it launches, and keeps the project somewhere else.
        let wanted =
            json!([{"line": line, "condition": "block == 3 && thread == 70"}, {"line": 1000}]);
        let early = client.ask(
            "setBreakpoints",
            json!({"source": {"path": "/laptop/matmul.cu"}, "breakpoints": wanted}),
        );
        client.ask("launch", json!({}));
        assert_eq!(client.go("configurationDone", json!({}))["reason"], "entry");

        let stop = client.go("continue", json!({"threadId": 1}));
        assert_eq!(
            (&stop["reason"], &stop["hitBreakpointIds"][0]),
            (&json!("breakpoint"), &early["breakpoints"][0]["id"])
        );
        let (frame, thread) = (
            client.frame(&stop),
            json!({"threadId": stop["threadId"], "granularity": "instruction"}),
        );
        assert_eq!(
            (&frame["name"], &frame["line"]),
            (&json!("matmul"), &json!(line))
        );
        assert!(
            frame["source"]["path"]
                .as_str()
                .unwrap()
                .ends_with("/matmul.cu"),
            "{frame}"
        );
        let threads = client.ask("threads", json!({}))["threads"].take();
        assert_eq!(
            threads.as_array().unwrap().len(),
            if module.ends_with("cubin") { 8 } else { 4 }
        );
        assert_eq!(client.value("blockIdx.x + 2 * blockIdx.y")["result"], "3");

        client.go("stepIn", thread.clone());
        assert_ne!(client.frame(&stop), frame);
        client.go("stepBack", thread.clone());
        assert_eq!(client.frame(&stop), frame);
        client.go("stepOut", thread.clone());
        assert_eq!(
            client.go("reverseContinue", thread.clone())["reason"],
            "breakpoint"
        );

        client.ask(
            "setBreakpoints",
            json!({"source": {"path": "/laptop/matmul.cu"}, "breakpoints": []}),
        );
        assert_eq!(
            client.go("continue", thread)["description"],
            "The launch has ended"
        );
        assert_eq!(client.value("d[5]")["result"], "128.0");
        client.ask("disconnect", json!({}));
        assert!(client.adapter.wait().unwrap().success());
    }
}

#[test]
fn an_element_is_watched_and_read_as_memory() {
    for module in MODULES {
        let sandbox = recorded(module);
        let (mut client, stop) = Client::launched(&sandbox, json!({"program": "job.toml"}));
        let frame = client.frame(&stop);
        let scopes = client.ask("scopes", json!({"frameId": frame["id"]}))["scopes"].take();
        assert_eq!(
            (&scopes[0]["name"], &scopes[1]["name"]),
            (&json!("Arguments"), &json!("Registers"))
        );
        let c = client.children(&scopes[0], 2, 1)[0].take();
        assert_eq!(c["indexedVariables"], 1024);
        let element = client.children(&c, 700, 1)[0].take();
        assert_eq!(
            (&element["name"], &element["value"]),
            (&json!("c[700]"), &json!("0.0"))
        );
        let info = client.ask(
            "dataBreakpointInfo",
            json!({"variablesReference": c["variablesReference"], "name": "c[700]"}),
        );
        client.ask(
            "setDataBreakpoints",
            json!({"breakpoints": [{"dataId": info["dataId"]}]}),
        );
        assert_eq!(
            client.go("continue", json!({"threadId": 1}))["reason"],
            "data breakpoint"
        );

        // 8.0 is 0x41000000, and each element of a tile is 0.5, or 0x3f000000.
        let read = |client: &mut Client, of: &Value, offset: i64| {
            client.ask(
                "readMemory",
                json!({"memoryReference": of["memoryReference"], "offset": offset, "count": 6}),
            )
        };
        assert_eq!(read(&mut client, &c, 2800)["data"], "AAAAQQAA");
        assert_eq!(read(&mut client, &c, 4092)["unreadableBytes"], 2);
        let tile = client.value("shared[0x404]");
        assert_eq!(read(&mut client, &tile, 0)["data"], "AAAAPwAA");
        let lanes = client.value("lane * 2");
        assert_eq!(client.children(&lanes, 7, 1)[0]["value"], "14");
        let why = client.ask(
            "evaluate",
            json!({"expression": "who-wrote c[700]", "context": "repl"}),
        );
        assert!(
            why["result"]
                .as_str()
                .unwrap()
                .contains("block (1,1,0) thread (12,5,0)"),
            "{why}"
        );
        assert_eq!(
            client.ask(
                "evaluate",
                json!({"expression": "c[700] * 2", "context": "repl"})
            )["result"],
            "16.0"
        );
        assert_eq!(
            client.go(
                "evaluate",
                json!({"expression": "goto start", "context": "repl"})
            )["reason"],
            "goto"
        );
    }
}

#[test]
fn disassembly_is_padded_and_takes_breakpoints() {
    let sandbox = recorded(MODULES[0]);
    std::fs::remove_file(sandbox.path("matmul.cu")).unwrap();
    let (mut client, stop) = Client::launched(&sandbox, json!({"program": "t.trace"}));
    let frame = client.frame(&stop);
    let text = client.ask(
        "source",
        json!({"sourceReference": frame["source"]["sourceReference"]}),
    );
    assert_eq!(text["content"], include_str!("../../examples/matmul.cu"));
    let wanted = json!({"memoryReference": frame["instructionPointerReference"], "instructionOffset": -3, "instructionCount": 500});
    let all = client.ask("disassemble", wanted)["instructions"].take();
    let all = all.as_array().unwrap();
    assert_eq!(
        (all.len(), &all[2]["presentationHint"], &all[3]["address"]),
        (
            500,
            &json!("invalid"),
            &frame["instructionPointerReference"]
        )
    );
    let store = all
        .iter()
        .find(|it| it["instruction"].as_str().unwrap().contains("STG"))
        .unwrap();
    client.ask(
        "setInstructionBreakpoints",
        json!({"breakpoints": [{"instructionReference": store["address"]}]}),
    );
    let stop = client.go("continue", json!({"threadId": 1}));
    assert_eq!(stop["reason"], "instruction breakpoint");
    assert_eq!(
        client.frame(&stop)["instructionPointerReference"],
        store["address"]
    );
}

#[test]
fn a_fault_is_an_exception_and_a_long_command_can_be_paused() {
    let sandbox = Sandbox::new();
    let poke = json!({"program": "k.cubin", "args": ["--kernel=poke", "--grid=1", "--block=1", "u64:0"], "stopOnEntry": false});
    let (mut client, stop) = Client::launched(&sandbox, poke);
    assert_eq!(stop["reason"], "exception");
    assert!(
        client.ask("exceptionInfo", json!({"threadId": 1}))["description"]
            .as_str()
            .unwrap()
            .contains("out-of-bounds")
    );

    let long = [
        "--kernel=forever",
        "--grid=1",
        "--block=1",
        "--max-instructions=2000000",
        "out:u32:1:x.npy",
    ];
    let (mut client, _) = Client::launched(&sandbox, json!({"program": "k.cubin", "args": long}));
    // A condition that never holds makes the way long.
    client.ask(
        "setFunctionBreakpoints",
        json!({"breakpoints": [{"name": "opcode STG", "condition": "arg0[0] * 2 == 1"}]}),
    );
    client.ask("continue", json!({"threadId": 1}));
    assert_eq!(
        client.go("pause", json!({"threadId": 1}))["reason"],
        "pause"
    );
    assert_eq!(
        client.go("stepIn", json!({"threadId": 1}))["reason"],
        "step"
    );
}

#[test]
fn a_bad_request_fails_and_the_session_goes_on() {
    let sandbox = recorded(MODULES[0]);
    let mut client = Client::start(&sandbox, "");
    let mut refuses = |command, arguments, text: &str| {
        let response = client.respond_to(command, arguments);
        assert!(
            response["success"] == false && response["message"].as_str().unwrap().contains(text),
            "{response}"
        );
    };
    refuses("next", json!({"threadId": 1}), "nothing has been launched");
    refuses("launch", json!({}), "needs `program`");
    refuses("launch", json!({"program": "none.trace"}), "none.trace");
    refuses(
        "launch",
        json!({"program": "job.toml", "args": "--check"}),
        "configuration is wrong",
    );
    refuses("setVariable", json!({}), "does not answer");
    client.ask("launch", json!({"program": "t.trace"}));
    let odd = [
        json!(null),
        json!(-1),
        json!(i64::MAX),
        json!(i64::MIN),
        json!(u64::MAX),
        json!("0xffffffffffffffff"),
        json!("9 99 999;R0"),
    ];
    let keys = "threadId frameId variablesReference memoryReference offset count start instructionOffset instructionCount expression name text column";
    for command in "stackTrace scopes variables evaluate readMemory disassemble source completions dataBreakpointInfo".split(' ') {
        for (value, text) in odd.iter().flat_map(|value| odd[5..].iter().map(move |text| (value, text))) {
            let mut arguments = Value::from_iter(keys.split(' ').map(|key| (key, value.clone())));
            arguments["memoryReference"] = text.clone();
            client.respond_to(command, arguments);
        }
    }
    assert_eq!(client.go("configurationDone", json!({}))["reason"], "entry");
    writeln!(client.adapter.stdin.as_ref().unwrap(), "step").unwrap();
    assert_eq!(client.adapter.wait().unwrap().code(), Some(2));
}
