//! Opens exports in Perfetto's trace processor, and holds what it finds to the profile of a timed run.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::tools;

/// Arguments of `run`, and the asynchronous instructions that are among those executed.
const CASES: [(&str, &str); 3] = [
    ("examples/nvidia.toml", ""),
    ("examples/amd.toml", ""),
    (
        "tests/asynchronous/kernels/mistakes.cubin --kernel load --grid 300 --block 64 \
         out:u32:64:/dev/null out:u32:64:/dev/null u32:1 u32:256 u32:1",
        "UBLKCP",
    ),
];

const QUERIES: [&str; 6] = [
    "select json_group_array(name) from stats where severity != 'info' and value > 0",
    "select json_array(sum(dur), count(*)) from slice where category = 'launch'",
    "select json_array(count(*), sum(dur)) from slice where category = 'warp'",
    "select json_array(count(*)) from slice where category = 'instruction'",
    "select json_array(count(*)) from slice where category = 'asynchronous' and dur > 0",
    "select json_array(count(*)) from slice where dur < 0 or depth != (category in ('stall', 'running', 'instruction'))",
];

pub fn run(warpsim: &Path) -> Result<()> {
    let folder = tools::scratch("perfetto")?;
    let [trace, report, export] = ["t.trace", "report.json", "t.pftrace"].map(|it| folder.join(it));
    let command = |words: &str| {
        let mut command = Command::new(warpsim);
        command
            .current_dir(tools::workspace())
            .args(words.split_whitespace());
        command
    };
    for (case, (arguments, work)) in CASES.into_iter().enumerate() {
        let mut run = command(&format!("run {arguments} --timing --trace"));
        tools::output(run.arg(&trace).arg("--report").arg(&report))?;
        let launch = serde_json::from_slice::<Value>(&fs::read(&report)?)?["launches"][0].take();
        let numbers =
            |list: Vec<&Value>| Vec::from_iter(list.into_iter().filter_map(Value::as_u64));
        let product = |key: &str| {
            numbers(launch[key].as_array().into_iter().flatten().collect())
                .iter()
                .product::<u64>()
        };
        let warps =
            product("grid") * product("block") / if arguments.contains("amd") { 64 } else { 32 };
        let stalls = launch["profile"]["stalls"]
            .as_object()
            .into_iter()
            .flatten();
        let lives: u64 = numbers(stalls.map(|it| it.1).collect()).iter().sum();
        let lines = launch["profile"]["instructions"]
            .as_array()
            .into_iter()
            .flatten();
        let is_work = |line: &&Value| !work.is_empty() && line["text"].to_string().contains(work);
        let copies: u64 = numbers(lines.filter(is_work).map(|it| &it["executed"]).collect())
            .iter()
            .sum();

        let is_detailed = case != 1;
        let mut exporting = command("trace export --format perfetto -o");
        tools::output(
            exporting
                .arg(&export)
                .arg(&trace)
                .args(is_detailed.then_some("--instructions")),
        )?;
        let mut node = Command::new("node");
        node.arg(tools::workspace().join("xtask/src/clients/perfetto.js"));
        let answers = tools::output(
            node.arg(tools::perfetto_engine()?)
                .arg(&export)
                .args(QUERIES),
        )?;
        let found = answers
            .lines()
            .map(serde_json::from_str::<Value>)
            .collect::<Result<Value, _>>()?;
        let issues = if is_detailed {
            &launch["instructions"]
        } else {
            &json!(0)
        };
        let expected = json!([
            [],
            [launch["cycles"], 1],
            [warps, lives],
            [issues],
            [copies],
            [0]
        ]);
        ensure!(
            found == expected,
            "for `{arguments}` Perfetto finds {found}, not {expected}; the queries are {QUERIES:#?}"
        );
    }
    println!(
        "Perfetto reads {} exports, with the profiles' cycles, warps, instructions and copies",
        CASES.len()
    );
    Ok(())
}
