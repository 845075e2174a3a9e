//! Where there is no trace, there is no recorder.

use std::sync::Arc;

use super::effects::Traced;
use crate::checkout::Context;
use crate::command::process::Launch;
use crate::store::{Author, Notice};

pub enum Recorder {}

impl Recorder {
    pub fn attach(_: &mut Launch, _: &Context, _: &Author, _: Arc<Notice>, _: String) -> Option<Arc<Recorder>> {
        None
    }

    pub fn become_job(&self) -> Traced {
        match *self {}
    }

    pub fn finish(&self) -> Traced {
        match *self {}
    }
}
