//! Object ids, and a file as history knows it.

use std::fmt;
use std::io::{self, Read};

use gix::ObjectId;
use gix::objs::Kind;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::{Code, Result};

pub const SHA1: gix::hash::Kind = gix::hash::Kind::Sha1;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub(in crate::store) ObjectId);

as_string!(Id);

/// A file's content and permission bits, or a link's target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blob {
    pub id: Id,
    pub mode: u32,
    pub link: bool,
}

impl Id {
    pub fn of_blob(bytes: &[u8]) -> Result<Id> {
        Id::of(Kind::Blob, bytes)
    }

    pub(in crate::store) fn of(kind: Kind, bytes: &[u8]) -> Result<Id> {
        let collision = |_| Code::InvalidArgument.error("This content is a SHA-1 collision attack, which git refuses.");
        gix::objs::compute_hash(SHA1, kind, bytes).map(Id).map_err(collision)
    }

    /// For a file too large to hold in memory.
    pub fn of_stream(mut reader: impl Read, size: u64) -> io::Result<Id> {
        let progress = &mut gix::utils::progress::Discard;
        let never = &Default::default();
        let id = gix::objs::compute_stream_hash(SHA1, Kind::Blob, &mut reader, size, progress, never);
        id.map(Id).map_err(|error| io::Error::other(error.to_string()))
    }

    pub fn parse(hex: &str) -> Option<Id> {
        ObjectId::from_hex(hex.as_bytes()).ok().filter(|id| id.kind() == SHA1).map(Id)
    }
}

impl Blob {
    pub fn file(id: Id, mode: u32) -> Blob {
        Blob { id, mode, link: false }
    }

    pub fn link(id: Id) -> Blob {
        Blob { id, mode: 0o777, link: true }
    }

    /// The nearest of the three modes that a git tree allows.
    pub fn git_mode(&self) -> u32 {
        match (self.link, self.mode & 0o100) {
            (true, _) => 0o120000,
            (false, 0) => 0o100644,
            (false, _) => 0o100755,
        }
    }

    pub fn same_content(&self, other: &Blob) -> bool {
        (self.id, self.link) == (other.id, other.link)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Id, D::Error> {
        Id::parse(&String::deserialize(deserializer)?).ok_or(serde::de::Error::custom("expected 40 hex digits"))
    }
}
