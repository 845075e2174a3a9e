//! Reading and changing single files and folders.

mod acting;
mod batch;
mod contents;
mod edit;
mod folders;
mod from_disk;
mod generated;
mod patch;
mod read;
mod stat;
mod transfer;
mod unseen;
mod write;

pub use self::acting::*;
pub use self::batch::*;
pub use self::edit::*;
pub use self::folders::*;
pub use self::from_disk::*;
pub use self::generated::*;
pub use self::patch::*;
pub use self::read::*;
pub use self::stat::*;
pub use self::transfer::*;
pub use self::unseen::*;
pub use self::write::*;
