//! The methods of the three classes. Each says whether it waits its turn, and which function does its work.

use napi::bindgen_prelude::{Buffer, Env, PromiseRaw};
use napi_derive::napi;
use serde_json::Value;

use super::argument::{Argument, Bytes, Json, Options};
use super::classes::{Fork, Run, Workspace};
use super::control::Control;
use super::promise;
use super::reply::{Reply, WithContent};
use crate::api::Order::{AtOnce, InTurn};
use crate::api::{self, Call, EndOptions, Status};
use crate::boundary::MountConfig;
use crate::checkout::{Change, FileDiff, Merged, MountInfo, Pass, Receipt, Version};
use crate::command::{self, *};
use crate::commit::{CommitOptions, Committed, UncommitOptions};
use crate::files::{self, *};
use crate::forks::{self, ForkOptions, Removal};
use crate::history::{self, *};
use crate::mounts::{self, MountChange};
use crate::options::{Abortable, MergeOptions, Paged, Preview};
use crate::pool;
use crate::remote::ExchangeOptions;
use crate::runs::{self, *};
use crate::search::{self, *};
use crate::store::ToolCall;
use crate::tools::{self, CallToolOptions, ToolDefinition, ToolResult};

/// Gives a class methods that return a promise. A `blocking` one runs on a thread that may block. A `waiting` one is a
/// future, which holds no thread. Every method also takes a [`Control`], last.
macro_rules! methods {
    ($class:ident, |$call:ident| {
        $($(#[js_name = $js_name:literal])? $kind:ident fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty, $order:expr => $work:expr;)*
    }) => {
        #[napi]
        impl $class {$(
            #[napi($(js_name = $js_name)?)]
            pub fn $name<'env>(
                &self,
                env: &'env Env,
                $($argument: $type,)*
                control: Option<&Control>,
            ) -> napi::Result<PromiseRaw<'env, $result>> {
                promise::of_call(env, &self.caller, $order, control, move |call| methods!(@$kind {
                    let $call = &call;
                    $(let $argument = Argument::parse($argument, stringify!($argument))?;)*
                    Ok(<$result>::from($work?))
                }))
            }
        )*}
    };
    (@blocking $body:block) => { pool::blocking(move || $body) };
    (@waiting $body:block) => { async move { $body } };
}

/// What a workspace, a run and a fork offer alike.
macro_rules! file_methods {
    ($class:ident) => {
        methods!($class, |call| {
            blocking fn read(path: String, options: Options<ReadOptions>) -> WithContent<Text>,
                AtOnce => files::read(call, &path, options);
            blocking fn read_binary(path: String, options: Options<ReadBytesOptions>) -> Buffer,
                AtOnce => files::read_binary(call, &path, options);
            blocking fn read_image(path: String, options: Options<ReadBytesOptions>) -> WithContent<Image>,
                AtOnce => files::read_image(call, &path, options);
            blocking fn stat(path: String, options: Options<StatOptions>) -> Reply<Stat>,
                AtOnce => files::stat(call, &path, options);
            blocking fn ls(path: Option<String>, options: Options<LsOptions>) -> Reply<Listing>,
                AtOnce => search::ls(call, path.as_deref(), options);
            blocking fn glob(pattern: String, options: Options<GlobOptions>) -> Reply<Paths>,
                AtOnce => search::glob(call, &pattern, options);
            blocking fn grep(pattern: String, options: Options<GrepOptions>) -> Reply<Matches>,
                AtOnce => search::grep(call, &call.workspace.index, &pattern, options);

            blocking fn write(path: String, content: String, options: Options<WriteOptions>) -> Reply<Written>,
                InTurn => files::write(call, &path, &content, options);
            blocking fn write_binary(path: String, data: Bytes, options: Options<WriteBinaryOptions>) -> Reply<Written>,
                InTurn => files::write_binary(call, &path, &data, options);
            blocking fn edit(path: String, from: String, to: String, options: Options<EditOptions>) -> Reply<EditedFile>,
                InTurn => files::edit(call, &path, &from, &to, options);
            blocking fn edit_many(edits: Json<Vec<Edit>>, options: Options<Preview>) -> Reply<Edited>,
                InTurn => files::edit_many(call, &edits, options);
            blocking fn apply_patch(patch: String, options: Options<PatchOptions>) -> Reply<Edited>,
                InTurn => files::apply_patch(call, &patch, options);
            blocking fn delete(path: String, options: Options<DeleteOptions>) -> Reply<Receipt>,
                InTurn => files::delete(call, &path, options);
            #[js_name = "move"]
            blocking fn move_entry(from: String, to: String, options: Options<TransferOptions>) -> Reply<Receipt>,
                InTurn => files::move_entry(call, &from, &to, options);
            blocking fn copy(from: String, to: String, options: Options<TransferOptions>) -> Reply<Receipt>,
                InTurn => files::copy(call, &from, &to, options);
            blocking fn mkdir(path: String) -> (),
                InTurn => files::mkdir(call, &path);

            // It waits for its turn, so that it sees earlier changes, and gives the turn up once
            // the command has started.
            waiting fn exec(command: Json<Command>, stdin: Bytes, options: Options<ExecOptions>) -> Reply<CommandResult>,
                InTurn => command::exec(call, &call.workspace.commands, command, stdin, options).await;
            waiting fn jobs() -> Reply<Vec<JobInfo>>,
                AtOnce => Ok(call.workspace.commands.jobs.list(call));
            waiting fn job_output(id: String, options: Options<JobOutputOptions>) -> Reply<OutputPage>,
                AtOnce => call.workspace.commands.jobs.output(call, &id, options).await;
            // In turn, so that what is typed keeps its order.
            waiting fn job_input(id: String, data: Bytes, options: Options<JobInputOptions>) -> (),
                InTurn => call.workspace.commands.jobs.input(call, &id, data, options);
            waiting fn job_resize(id: String, size: Json<TerminalSize>) -> (),
                InTurn => call.workspace.commands.jobs.resize(call, &id, size);
            blocking fn forward_port(port: Json<u16>, options: Options<ForwardOptions>) -> Reply<Forwarded>,
                AtOnce => call.workspace.commands.forward_port(call, port, options);
            waiting fn close_port(id: String) -> (),
                AtOnce => call.workspace.commands.forwards.close(&id).await;
            waiting fn job_stop(id: String) -> Reply<CommandResult>,
                AtOnce => call.workspace.commands.jobs.stop(call, &id, None).await;

            blocking fn instructions(options: Options<InstructionsOptions>) -> Reply<Vec<Instruction>>,
                InTurn => runs::instructions(call, options);
            waiting fn call_tool(
                name: String, input: Json<Value>, place: Json<ToolCall>, options: Options<CallToolOptions>
            ) -> Reply<ToolResult>,
                tools::order_of(&name) => Ok(tools::call_tool(call, name, input, place, options).await);
        });

        #[napi]
        impl $class {
            #[napi]
            pub fn tools(&self, env: &Env, for_run: bool) -> napi::Result<Reply<Vec<ToolDefinition>>> {
                promise::now(env, &self.caller, |call| tools::definitions(call, for_run).map(Reply::from))
            }

            #[napi]
            pub fn describe(&self, env: &Env) -> napi::Result<String> {
                promise::now(env, &self.caller, tools::describe)
            }

            #[napi]
            pub fn get_mounts(&self, env: &Env, with_rules: Option<bool>) -> napi::Result<Reply<Vec<MountInfo>>> {
                promise::now(env, &self.caller, |call| mounts::get_mounts(call, with_rules == Some(true)).map(Reply::from))
            }

            /// The most bytes that a write may have, in any mount.
            #[napi]
            pub fn largest_file(&self, env: &Env) -> napi::Result<f64> {
                promise::now(env, &self.caller, |call| mounts::largest_file(call).map(|bytes| bytes as f64))
            }
        }
    };
}

/// What a run and a fork offer alike.
macro_rules! recorded_methods {
    ($class:ident) => {
        methods!($class, |call| {
            blocking fn record(kind: String, text: String) -> (),
                InTurn => runs::record(call, &kind, &text);
            blocking fn facts(options: Options<Paged>) -> Reply<Facts>,
                AtOnce => runs::facts(call, options);
            blocking fn summary() -> Reply<RunSummary>,
                AtOnce => runs::summary(call);
        });
    };
}

file_methods!(Workspace);
file_methods!(Run);
file_methods!(Fork);
recorded_methods!(Run);
recorded_methods!(Fork);

fn own_id(call: &Call) -> Vec<String> {
    call.actor.id().map(str::to_owned).into_iter().collect()
}

methods!(Run, |call| {
    blocking fn diff(options: Options<DiffOptions>) -> Reply<Vec<FileDiff>>,
        AtOnce => runs::diff_of_runs(call, &own_id(call), options);
    blocking fn undo(options: Options<UndoOptions>) -> Reply<Merged>,
        InTurn => runs::undo(call, &own_id(call), options);
    blocking fn redo(options: Options<MergeOptions>) -> Reply<Merged>,
        InTurn => runs::redo(call, &own_id(call), options);
    blocking fn commit(options: Options<CommitOptions>) -> Reply<Committed>,
        InTurn => api::commit(call, &own_id(call), options);
    blocking fn expect_changes(key: String, options: Options<ExpectOptions>) -> (),
        InTurn => runs::expect_changes(call, &key, options);
    blocking fn claim_changes(key: String) -> Reply<Vec<Change>>,
        InTurn => runs::claim_changes(call, &key);
    waiting fn end(options: Options<EndOptions>) -> Reply<RunSummary>,
        InTurn => api::end_run(call, options).await;
});

methods!(Fork, |call| {
    blocking fn diff(options: Options<DiffOptions>) -> Reply<Vec<FileDiff>>,
        AtOnce => forks::diff_of_fork(call, options);
    blocking fn merge(options: Options<MergeOptions>) -> Reply<Merged>,
        InTurn => forks::merge(call, options);
    blocking fn update(options: Options<MergeOptions>) -> Reply<Merged>,
        InTurn => forks::update(call, options);
    waiting fn discard() -> (),
        InTurn => api::remove_fork(call, Removal::Discard).await;
    waiting fn discard_if_merged() -> (),
        InTurn => api::remove_fork(call, Removal::IfMerged).await;
    waiting fn abandon() -> (),
        InTurn => api::remove_fork(call, Removal::Abandon).await;
});

methods!(Workspace, |call| {
    blocking fn status(_options: Options<Abortable>) -> Reply<Status>,
        AtOnce => api::status(call);
    blocking fn sync(options: Options<SyncOptions>) -> Reply<Pass>,
        InTurn => history::sync(call, options);
    blocking fn materialize(options: Options<MaterializeOptions>) -> Reply<Pass>,
        InTurn => history::materialize(call, options);
    blocking fn materialize_mount(name: String, _options: Options<Abortable>) -> Reply<Pass>,
        InTurn => history::materialize_mount(call, &name);
    blocking fn resolve(path: String, keep: Json<Resolution>, _options: Options<Abortable>) -> Reply<Receipt>,
        InTurn => history::resolve(call, &path, keep);

    blocking fn checkpoint(message: Option<String>, _options: Options<Abortable>) -> Reply<Version>,
        InTurn => history::checkpoint(call, message);
    blocking fn log(options: Options<LogOptions>) -> Reply<Log>,
        AtOnce => history::log(call, options);
    blocking fn diff(from: Option<String>, options: Options<VersionDiffOptions>) -> Reply<Vec<FileDiff>>,
        AtOnce => history::diff(call, from.as_deref(), options);
    blocking fn restore(version: String, options: Options<RestoreOptions>) -> Reply<Receipt>,
        InTurn => history::restore(call, &version, options);
    blocking fn revert(version: String, options: Options<MergeOptions>) -> Reply<Merged>,
        InTurn => history::revert(call, &version, options);
    blocking fn branches() -> Reply<Vec<Branch>>,
        AtOnce => history::branches(call);
    blocking fn create_branch(name: String, options: Options<BranchOptions>) -> (),
        InTurn => history::create_branch(call, &name, options);
    blocking fn switch_branch(name: String, _options: Options<Abortable>) -> Reply<Pass>,
        InTurn => history::switch_branch(call, &name);
    blocking fn delete_branch(name: String) -> (),
        InTurn => history::delete_branch(call, &name);
    blocking fn gc(options: Options<GcOptions>) -> Reply<Collected>,
        InTurn => history::gc(call, &call.workspace.upkeep, options);

    blocking fn start_run(options: Options<RunOptions>) -> Run,
        InTurn => api::start_run(call, options);
    blocking fn open_run(id: String) -> Run,
        AtOnce => api::open_run(call, &id);
    blocking fn runs(options: Options<Paged>) -> Reply<RunList>,
        AtOnce => runs::list_runs(call, options);
    blocking fn conversation(id: String) -> Reply<Vec<RunSummary>>,
        AtOnce => runs::conversation(call, &id);
    blocking fn check_runs(ids: Json<Vec<String>>) -> (),
        AtOnce => runs::find_runs(&call.view()?, &ids).map(drop);
    blocking fn diff_runs(ids: Json<Vec<String>>, options: Options<DiffOptions>) -> Reply<Vec<FileDiff>>,
        AtOnce => runs::diff_of_runs(call, &ids, options);
    blocking fn undo_runs(ids: Json<Vec<String>>, options: Options<UndoOptions>) -> Reply<Merged>,
        InTurn => runs::undo(call, &ids, options);
    blocking fn redo_runs(ids: Json<Vec<String>>, options: Options<MergeOptions>) -> Reply<Merged>,
        InTurn => runs::redo(call, &ids, options);
    blocking fn commit_runs(ids: Json<Vec<String>>, options: Options<CommitOptions>) -> Reply<Committed>,
        InTurn => api::commit(call, &ids, options);
    blocking fn uncommit(commit: String, options: Options<UncommitOptions>) -> (),
        InTurn => api::uncommit(call, &commit, options);
    blocking fn blame(path: String, options: Options<BlameOptions>) -> Reply<Vec<Blamed>>,
        AtOnce => history::blame(call, &path, options);
    blocking fn purge(what: Json<PurgeTarget>, options: Options<PurgeOptions>) -> Reply<Purged>,
        InTurn => api::purge(call, what, options);
    blocking fn push(remote: String, _options: Options<ExchangeOptions>) -> (),
        InTurn => api::push(call, &remote);
    blocking fn pull(remote: String, _options: Options<ExchangeOptions>) -> Reply<Pass>,
        InTurn => api::pull(call, &remote);

    blocking fn fork(options: Options<ForkOptions>) -> Fork,
        InTurn => api::fork(call, options);
    blocking fn open_fork(id: String) -> Fork,
        AtOnce => api::open_fork(call, &id);
    blocking fn forks() -> Reply<Vec<RunSummary>>,
        AtOnce => forks::list_forks(call);

    blocking fn add_mount(mount: Json<MountConfig>) -> Reply<MountInfo>,
        InTurn => mounts::add_mount(call, mount);
    blocking fn update_mount(name: String, change: Options<MountChange>) -> Reply<MountInfo>,
        InTurn => mounts::update_mount(call, &name, change);
    blocking fn remove_mount(name: String) -> (),
        InTurn => mounts::remove_mount(call, &name);

    blocking fn read_file_from_disk(path: String, options: Options<DiskRangeOptions>) -> WithContent<DiskFile>,
        AtOnce => files::read_file_from_disk(call, &path, options);
    blocking fn read_binary_from_disk(path: String, options: Options<DiskFileOptions>) -> Buffer,
        AtOnce => files::read_binary_from_disk(call, &path, options);
    blocking fn capabilities() -> Reply<Capabilities>,
        AtOnce => command::capabilities(call, &call.workspace.commands);
});
