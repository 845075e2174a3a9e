//! Where there is no trace, there is no recorder.

use std::sync::Arc;

use super::effects::Traced;
use crate::checkout::Context;
use crate::command::process::Launch;
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::store::{Author, Notice, RunRecord};

pub enum Recorder {}

impl Recorder {
    pub fn attach(_: &mut Launch, _: &Context, _: &Author, _: Arc<Notice>, _: String) -> Result<Arc<Recorder>> {
        Err(Code::SandboxUnavailable.error("Commands can be traced only on Linux."))
    }

    pub fn become_job(&self) -> Traced {
        match *self {}
    }

    pub fn pass_to(&self, _: &Author, _: &RunRecord) -> Vec<WorkPath> {
        match *self {}
    }

    pub fn finish(&self) -> Traced {
        match *self {}
    }
}
