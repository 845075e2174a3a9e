//! The four ideas, on a real disk and with no Node.

mod fixture;
mod gate;
mod pass;
mod recovery;
mod transaction;
