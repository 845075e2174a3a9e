//! The store's git repository: objects, packs, trees, versions and refs.

mod delta;
mod id;
mod likeness;
mod marks;
mod objects;
mod pack;
mod pack_builder;
mod path_history;
mod raw_tree;
pub mod refs;
pub mod repack;
mod tree;
mod tree_cache;
mod version;

pub use self::id::{Blob, Id, SHA1};
pub use self::marks::Marks;
pub use self::objects::Objects;
pub use self::pack::Pack;
pub use self::pack_builder::Finished;
pub use self::raw_tree::TreeEdit;
pub use self::refs::{BRANCHES, DELETED, branch_ref};
pub use self::repack::{Sources, repack};
pub use self::tree::{Delta, Tree};
pub use self::tree_cache::Node;
pub use self::version::{Commit, Label, Source, now_ms};
