//! A command that is spelled out splits into the same words again, and no script makes its reading panic.
#![no_main]

use mountkeep::command::Pipeline;

libfuzzer_sys::fuzz_target!(|input: &str| {
    if let Ok(pipeline) = Pipeline::parse(&input.into()) {
        assert_eq!(Pipeline::parse(&pipeline.to_string().into()).ok(), Some(pipeline));
    }
    if let Ok(script) = Pipeline::in_shell("sh", input) {
        script.commands_in_script().for_each(drop);
    }
});
