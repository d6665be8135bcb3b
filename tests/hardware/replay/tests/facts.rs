//! Comparing what two runs of a probe learnt of the API.

use serde_json::json;
use warpsim_hardware::journal::Case;

fn case(facts: &[(&str, i32)]) -> Case {
    let steps = Vec::from_iter(
        facts
            .iter()
            .map(|(key, value)| json!({"fact": {"key": key, "value": value}})),
    );
    serde_json::from_value(json!({"name": "errors", "steps": steps})).unwrap()
}

#[test]
fn repeated_keys_are_matched_in_order() {
    let recorded = case(&[("last", 1), ("last", 0), ("free", 1), ("new", 5)]);
    let simulated = case(&[("free", 1), ("last", 1), ("last", 1)]);
    assert_eq!(
        recorded.facts_unlike(&simulated),
        ["errors: last is 1, not 0", "errors: new is missing"]
    );
}
