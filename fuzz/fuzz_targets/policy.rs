//! No rule for a host or a program makes the reading of a policy panic.
//!
//! The input is one rule.
#![no_main]

use mountkeep::command::{CommandPolicy, Policy};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|rule: &str| {
    for given in [json!({ "allow": [rule] }), json!({ "allow": "any", "network": { "allow": [rule] } })] {
        _ = serde_json::from_value::<CommandPolicy>(given).map(Policy::new);
    }
});
