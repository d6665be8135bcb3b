//! Findings as SARIF 2.1.0, which code review tools show beside the source.

use std::collections::BTreeSet;

use serde_json::{Value, json};

/// A location from an instruction or a frame as reports have it. With no source line, it has only its function.
fn location(instruction: &Value) -> Value {
    let function = instruction["function"].as_str().unwrap_or("?");
    let mut location = json!({
        "logicalLocations": [{ "decoratedName": function, "kind": "function" }],
        "message": { "text": instruction["text"].as_str().unwrap_or(function) },
    });
    let source = &instruction["source"];
    if let (Some(file), Some(line @ 1..)) = (source["file"].as_str(), source["line"].as_u64()) {
        location["physicalLocation"] =
            json!({ "artifactLocation": { "uri": uri(file) }, "region": { "startLine": line } });
    }
    location
}

/// A finding's backtrace, unless that is only its own location.
fn stack(finding: &Value) -> Option<Value> {
    let frames = finding["backtrace"]
        .as_array()
        .filter(|frames| frames.len() > 1)?;
    let frames = frames
        .iter()
        .map(|frame| json!({ "location": location(frame) }));
    Some(json!({ "frames": Vec::from_iter(frames) }))
}

/// Relative to the working directory where it can be, since review tools know only their checkout.
fn uri(file: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let path = std::path::Path::new(file);
    let path = path.strip_prefix(here).unwrap_or(path);
    let escape = |&byte: &u8| match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    let scheme = if path.is_absolute() { "file://" } else { "" };
    scheme.to_owned() + &String::from_iter(path.as_os_str().as_encoded_bytes().iter().map(escape))
}

/// The findings of a report, which is given as the JSON text of [`Report`](crate::Report) or
/// [`ProgramReport`](crate::ProgramReport).
pub fn sarif(report: &str) -> String {
    let report: Value = serde_json::from_str(report).unwrap_or_default();
    let findings = report["findings"].as_array().map_or(&[][..], Vec::as_slice);
    let result = |finding: &Value| {
        let places =
            |key: &str| Vec::from_iter(finding.get(key).filter(|it| it.is_object()).map(location));
        json!({
            "ruleId": finding["kind"],
            "level": "error",
            "message": { "text": finding["message"] },
            "occurrenceCount": finding["count"],
            "locations": places("instruction"),
            "stacks": Vec::from_iter(stack(finding)),
            "relatedLocations": places("related"),
        })
    };
    let kinds: BTreeSet<_> = findings
        .iter()
        .filter_map(|finding| finding["kind"].as_str())
        .collect();
    let rules: Vec<_> = kinds.into_iter().map(|id| json!({ "id": id })).collect();
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "warpsim", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "results": Vec::from_iter(findings.iter().map(result)),
        }],
    });
    format!("{log:#}\n")
}
