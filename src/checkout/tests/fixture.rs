//! A workspace with one mount, `m`, in a temporary folder.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::api::Workspace;
use crate::checkout::{Context, FileChange, Host, How, New, Receipt, Txn};
use crate::error::Result;
use crate::path::WorkPath;
use crate::store::{Label, Source};

struct Silent;

impl Host for Silent {
    fn emit(&self, _: &str, _: Value) {}

    fn generate(&self, _: &WorkPath) -> Result<String> {
        Ok(String::new())
    }
}

pub struct Fixture {
    pub cx: Context,
    workspace: Arc<Workspace>,
    config: Value,
    runtime: Runtime,
    pub home: TempDir,
}

pub fn path(name: &str) -> WorkPath {
    name.split('/').fold(WorkPath::root("m"), |path, segment| path.join(segment))
}

/// Gives each file a text, as one version.
pub fn write_all(txn: &mut Txn, files: &[(&str, &str)]) -> Result<Receipt> {
    let mut changes = Vec::new();
    for (name, text) in files {
        let after = New::Bytes { bytes: text.as_bytes().to_vec(), mode: None, link: false };
        changes.push(FileChange { path: path(name), before: txn.store_disk_copy(&path(name))?, after });
    }
    txn.apply(changes, How::new(Label::new(Source::Tool, "write")))
}

fn open(config: &Value, runtime: &Runtime) -> Arc<Workspace> {
    let _entered = runtime.enter();
    Workspace::open(&config.to_string(), false, Box::new(Silent)).unwrap()
}

impl Fixture {
    /// `mount` has the mount's settings, less its name and path.
    pub fn new(mut mount: Value, files: &[(&str, &str)]) -> Fixture {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().join("m");
        fs::create_dir(&root).unwrap();
        files.iter().for_each(|(name, text)| fs::write(root.join(name), text).unwrap());
        mount["name"] = json!("m");
        mount["path"] = json!(root);
        mount["watch"] = json!("never");
        let config = json!({ "store": home.path().join("store"), "mounts": [mount] });
        let runtime = Runtime::new().unwrap();
        let workspace = open(&config, &runtime);
        Fixture { cx: workspace.as_host(), workspace, config, runtime, home }
    }

    /// As the next process finds it.
    pub fn reopen(&mut self) {
        self.workspace = open(&self.config, &self.runtime);
        self.cx = self.workspace.as_host();
    }

    pub fn real(&self, name: &str) -> PathBuf {
        self.home.path().join("m").join(name)
    }

    pub fn save(&self, name: &str, text: &str) {
        fs::write(self.real(name), text).unwrap();
    }

    pub fn on_disk(&self, name: &str) -> String {
        fs::read_to_string(self.real(name)).unwrap()
    }

    pub fn in_history(&self, name: &str) -> Option<String> {
        let blob = self.cx.view().unwrap().tree().unwrap().get(&path(name)).unwrap()?;
        Some(String::from_utf8(self.cx.store().objects.blob(blob.id).unwrap()).unwrap())
    }

    /// All that the mount's folder holds, temporary files too.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.real("")).unwrap();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}
