//! Moves a workspace between machines through any git server. One machine writes at a time.
//!
//! A remote gets the store's refs under their own names, and one more, whose commit holds a [`parcel::Parcel`].

mod parcel;
mod pull;
mod push;

pub use self::parcel::ExchangeOptions;
pub use self::pull::pull;
pub use self::push::push;
