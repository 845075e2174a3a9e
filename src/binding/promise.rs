//! Runs a call on tokio, and settles its promise.

use std::sync::Arc;

use napi::JsValue;
use napi::bindgen_prelude::{Env, PromiseRaw, ToNapiValue};

use super::control::Control;
use super::reply::throw;
use crate::api::{Call, Caller, Order};
use crate::error::Result;
use crate::pool::{awaited_catching_panics, catching_panics};
use crate::task::Task;

pub fn of_call<'env, T, Work>(
    env: &'env Env,
    caller: &Caller,
    order: Order,
    control: Option<&Control>,
    work: impl FnOnce(Call) -> Work + Send + 'static,
) -> napi::Result<PromiseRaw<'env, T>>
where
    T: ToNapiValue + Send + 'static,
    Work: Future<Output = Result<T>> + Send,
{
    let task: Arc<Task> = control.map(|control| control.task.clone()).unwrap_or_default();
    let admitted = caller.admit(order, task.clone());
    // The turn is given up only after the result is sent, so that the changes' promises resolve in order.
    spawn(env, async move { work(admitted.await?).await }, move || task.give_way())
}

pub fn of<'env, T: ToNapiValue + Send + 'static>(
    env: &'env Env,
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> napi::Result<PromiseRaw<'env, T>> {
    spawn(env, work, || {})
}

/// For a method that answers at once.
pub fn now<T>(env: &Env, caller: &Caller, work: impl FnOnce(&Call) -> Result<T>) -> napi::Result<T> {
    catching_panics(|| work(&caller.admit_now(Arc::default())?)).map_err(|error| throw(env, error))
}

fn spawn<'env, T: ToNapiValue + Send + 'static>(
    env: &'env Env,
    work: impl Future<Output = Result<T>> + Send + 'static,
    afterwards: impl FnOnce() + Send + 'static,
) -> napi::Result<PromiseRaw<'env, T>> {
    let (deferred, promise) = env.create_deferred()?;
    napi::bindgen_prelude::spawn(async move {
        let result = awaited_catching_panics(work).await;
        deferred.resolve(move |env| result.map_err(|error| throw(&env, error)));
        afterwards();
    });
    Ok(PromiseRaw::new(env.raw(), promise.raw()))
}
