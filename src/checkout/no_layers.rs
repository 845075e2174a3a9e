//! Only Linux has overlays.

use std::io;
use std::path::{Path, PathBuf};

use crate::disk::Dir;
use crate::store::ForkRecord;

pub enum Layers {}

pub enum LooseLayers {}

impl LooseLayers {
    pub fn mount(_: &ForkRecord, _: &[String]) -> io::Result<LooseLayers> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn place(self, _: &ForkRecord) -> io::Result<Layers> {
        match self {}
    }
}

impl Layers {
    pub fn open(fork: &ForkRecord, originals: &[String]) -> io::Result<Layers> {
        LooseLayers::mount(fork, originals)?.place(fork)
    }

    pub fn root(&self) -> Dir {
        match *self {}
    }

    pub fn path_from_outside(&self, _: &Path) -> PathBuf {
        match *self {}
    }
}
