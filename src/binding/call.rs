//! Runs a call off the event loop, and settles its promise.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use napi::bindgen_prelude::{Env, FnArgs, Function, Object, ToNapiValue};
use napi::threadsafe_function::ThreadsafeFunctionCallMode::NonBlocking;
use napi_derive::napi;
use parking_lot::Mutex;

use super::queue::Queue;
use super::reply::throw;
use super::workers;
use crate::error::{Code, Result};
use crate::task::{Chunk, OutputListener, Stream, Task};

pub type Promise<'env> = napi::Result<Object<'env>>;
type OnOutput<'a> = Function<'a, FnArgs<(String, &'static str)>, ()>;

/// The JavaScript side's hold on one call.
#[napi]
pub struct Call {
    task: Arc<Task>,
    queue: OnceLock<Arc<Queue>>,
    /// Progress that JavaScript has yet to fetch.
    reports: Arc<Mutex<Vec<serde_json::Value>>>,
}

#[napi]
impl Call {
    #[napi(constructor)]
    pub fn new(on_progress: Option<Function<(), ()>>, on_output: Option<OnOutput>) -> napi::Result<Call> {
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
        Ok(Call { task: Arc::new(task), queue: OnceLock::new(), reports })
    }

    #[napi]
    pub fn take_reports(&self) -> String {
        serde_json::Value::Array(std::mem::take(&mut self.reports.lock())).to_string()
    }

    #[napi]
    pub fn abort(&self) {
        self.task.abort();
        self.queue.get().inspect(|queue| queue.let_out(&self.task));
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

/// With a `queue`, the work waits for its turn there.
pub fn spawn<'env, T: ToNapiValue + Send + 'static>(
    env: &'env Env,
    queue: Option<&Arc<Queue>>,
    call: Option<&Call>,
    work: impl FnOnce(&Task) -> Result<T> + Send + 'static,
) -> Promise<'env> {
    let (deferred, promise) = env.create_deferred()?;
    let task = call.map(|call| call.task.clone()).unwrap_or_default();
    let in_line = queue.map(|queue| (queue, task.clone()));
    let job = Box::new(move || {
        let result = guarded(|| task.check().and_then(|()| work(&task)));
        deferred.resolve(move |_| result.map_err(throw));
        task.give_way();
    });
    match in_line {
        Some((queue, task)) => {
            call.inspect(|call| _ = call.queue.set(queue.clone()));
            queue.join(task, job);
        }
        None => workers::run(job),
    }
    Ok(promise)
}

/// No panic reaches the host.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let why = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Code::Internal
            .error(format!("A fault in mountkeep stopped this call: {}. Please report it.", why.unwrap_or("unknown"))))
    })
}
