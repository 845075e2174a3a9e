//! Who is acting.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Actor {
    /// The program that opened the workspace. What it changes is recorded under no id.
    Host,
    Run(String),
    Fork(String),
}

impl Actor {
    /// The id that its changes are recorded under.
    pub fn id(&self) -> Option<&str> {
        match self {
            Actor::Host => None,
            Actor::Run(id) | Actor::Fork(id) => Some(id),
        }
    }
}
