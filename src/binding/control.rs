//! Abort, progress and output of one call.

use std::sync::Arc;

use napi::bindgen_prelude::{FnArgs, Function};
use napi::threadsafe_function::ThreadsafeFunctionCallMode::NonBlocking;
use napi_derive::napi;
use parking_lot::Mutex;

use crate::task::{Chunk, OutputListener, Stream, Task};

type OnOutput<'a> = Function<'a, FnArgs<(String, &'static str)>, ()>;

/// The JavaScript side's hold on one call.
#[napi]
pub struct Control {
    pub(super) task: Arc<Task>,
    /// Progress that JavaScript has yet to fetch.
    reports: Arc<Mutex<Vec<serde_json::Value>>>,
}

#[napi]
impl Control {
    #[napi(constructor)]
    pub fn new(
        on_progress: Option<Function<(), ()>>,
        on_output: Option<Function<FnArgs<(String, &'static str)>, ()>>,
    ) -> napi::Result<Control> {
        let mut task = Task::default();
        let reports = Arc::<Mutex<Vec<_>>>::default();
        if let Some(on_progress) = on_progress {
            let listener = on_progress.build_threadsafe_function().weak::<true>().build()?;
            let reports = reports.clone();
            task = Task::with_progress(move |done, total| {
                reports.lock().push(serde_json::json!({ "done": done, "total": total }));
                listener.call((), NonBlocking);
            });
        }
        task.on_output = on_output.as_ref().map(output_listener).transpose()?;
        Ok(Control { task: Arc::new(task), reports })
    }

    #[napi]
    pub fn take_reports(&self) -> String {
        serde_json::Value::Array(std::mem::take(&mut self.reports.lock())).to_string()
    }

    #[napi]
    pub fn abort(&self) {
        self.task.abort();
    }
}

/// Held weakly: a job does not keep Node alive.
fn output_listener(on_output: &OnOutput) -> napi::Result<OutputListener> {
    let listener = on_output.build_threadsafe_function::<Chunk>().weak::<true>().build_callback(|call| {
        let Chunk { text, stream, .. } = call.value;
        Ok(FnArgs::from((text, if stream == Stream::Stdout { "stdout" } else { "stderr" })))
    })?;
    Ok(Arc::new(move |chunk| _ = listener.call(chunk, NonBlocking)))
}
