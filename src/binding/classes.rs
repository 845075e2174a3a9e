//! The three classes, with their life and the methods that answer at once. `methods.rs` has the others.

use std::collections::BTreeMap;

use napi::bindgen_prelude::{Env, Function, PromiseRaw};
use napi_derive::napi;

use super::host::JsHost;
use super::reply::Reply;
use super::{promise, teardown};
use crate::api::{self, Caller, Holder, OpenFork};
use crate::boundary::Incomplete;
use crate::{files, mounts, pool};

#[napi]
pub struct Workspace {
    pub(super) caller: Caller,
}

#[napi]
pub struct Run {
    pub(super) caller: Caller,
}

#[napi]
pub struct Fork {
    pub(super) caller: Caller,
    directories: BTreeMap<String, String>,
    incomplete: Vec<Incomplete>,
}

/// The default stores that have a mount on this folder. It opens none of them.
#[napi(catch_unwind)]
pub fn stores_holding(folder: String) -> Reply<Vec<Holder>> {
    api::stores_holding(&folder).into()
}

#[napi]
impl Workspace {
    /// Each event and each generated text crosses as JSON.
    #[napi]
    pub fn open<'env>(
        env: &'env Env,
        config: String,
        on_event: Function<String, ()>,
        generate: Function<String, String>,
        is_guest: Option<bool>,
    ) -> napi::Result<PromiseRaw<'env, Workspace>> {
        let host = Box::new(JsHost::new(&on_event, &generate)?);
        let open = move || {
            Ok(Workspace { caller: Caller::host(api::Workspace::open(&config, is_guest == Some(true), host)?) })
        };
        promise::of(env, pool::blocking(open))
    }

    /// Begins the passes that nobody asks for.
    #[napi(catch_unwind)]
    pub fn start(&self, env: &Env) -> napi::Result<()> {
        self.caller.workspace.start_watching();
        teardown::stop_with(env, &self.caller.workspace)
    }

    #[napi]
    pub fn close<'env>(&self, env: &'env Env) -> napi::Result<PromiseRaw<'env, ()>> {
        promise::of(env, self.caller.workspace.clone().close())
    }

    #[napi(getter)]
    pub fn store(&self) -> String {
        self.caller.workspace.checkout.shared.store.path().to_string_lossy().into_owned()
    }

    /// Names the events that have listeners, so that no other payload is built.
    #[napi(catch_unwind)]
    pub fn listen(&self, events: Vec<String>) {
        self.caller.workspace.listen(events.into_iter().collect());
    }

    #[napi]
    pub fn resolve_absolute_path(&self, env: &Env, path: String) -> napi::Result<Option<String>> {
        promise::now(env, &self.caller, |call| mounts::resolve_absolute_path(call, &path))
    }

    #[napi]
    pub fn host_files_mount(&self, env: &Env) -> napi::Result<Option<String>> {
        promise::now(env, &self.caller, |call| mounts::host_files_mount(call))
    }

    /// Returns the path in its one spelling.
    #[napi]
    pub fn register_generated(&self, env: &Env, path: String) -> napi::Result<String> {
        promise::now(env, &self.caller, |call| Ok(files::register_generated(call, &path)?.to_string()))
    }

    #[napi]
    pub fn unregister_generated(&self, path: String) {
        files::unregister_generated(&self.caller.workspace.as_host(), &path);
    }
}

#[napi]
impl Run {
    #[napi(getter)]
    pub fn id(&self) -> String {
        self.caller.actor.id().unwrap_or_default().to_owned()
    }
}

#[napi]
impl Fork {
    #[napi(getter)]
    pub fn id(&self) -> String {
        self.caller.actor.id().unwrap_or_default().to_owned()
    }

    #[napi(getter)]
    pub fn directories(&self) -> Reply<BTreeMap<String, String>> {
        self.directories.clone().into()
    }

    #[napi(getter)]
    pub fn incomplete(&self) -> Reply<Vec<Incomplete>> {
        self.incomplete.clone().into()
    }
}

impl From<Caller> for Run {
    fn from(caller: Caller) -> Run {
        Run { caller }
    }
}

impl From<OpenFork> for Fork {
    fn from(OpenFork { caller, directories, incomplete }: OpenFork) -> Fork {
        Fork { caller, directories, incomplete }
    }
}
