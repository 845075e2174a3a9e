//! No tool call panics or overruns its budget. Each is a dry run, so the fixture never changes.
//!
//! The input is a byte for the tool, a byte for the budget, and the tool's input as JSON.
#![no_main]

use std::sync::LazyLock;

use mountkeep::api::{self, Call, Caller, Workspace};
use mountkeep::checkout::Host;
use mountkeep::error::{Code, Result};
use mountkeep::path::WorkPath;
use mountkeep::tools;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

struct Silent;

impl Host for Silent {
    fn emit(&self, _: &str, _: Value) {}

    fn generate(&self, _: &WorkPath) -> Result<String> {
        Ok(String::new())
    }
}

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// A run that is offered every file tool, and their names.
static FIXTURE: LazyLock<(Call, Vec<&str>)> = LazyLock::new(|| {
    let root = tempfile::Builder::new().prefix("mountkeep-fuzz-").tempdir().unwrap().keep();
    std::fs::create_dir(root.join("m")).unwrap();
    std::fs::write(root.join("m/a"), "one\r\ntwo 😀\n\nthree".repeat(20)).unwrap();
    let mount = json!({ "name": "m", "path": root.join("m"), "watch": "never", "autoMaterialize": false });
    let config = json!({ "store": root.join("store"), "mounts": [mount] });
    let _entered = RUNTIME.enter();
    let host = Caller::host(Workspace::open(&config.to_string(), false, Box::new(Silent)).unwrap());
    let run = api::start_run(&host.admit_now(Default::default()).unwrap(), Default::default()).unwrap();
    let call = run.admit_now(Default::default()).unwrap();
    let names = tools::definitions(&call, false).unwrap().iter().map(|tool| tool.name).collect();
    (call, names)
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [tool, budget, json @ ..] = input else { return };
    let (call, names) = &*FIXTURE;
    let name = names[usize::from(*tool) % names.len()].to_owned();
    // Some hosts pass on the model's input as it came, in a string.
    let input = Value::String(String::from_utf8_lossy(json).into());
    let options = serde_json::from_value(json!({ "dryRun": true, "maxChars": budget })).unwrap();
    let result = RUNTIME.block_on(tools::call_tool(call, name, input, Default::default(), options));
    assert_ne!(result.code, Some(Code::Internal), "{}", result.text);
    assert!(result.text.encode_utf16().count() <= usize::from(*budget));
});
