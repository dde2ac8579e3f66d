//! What an operation tells its caller beside the result.

/// Each kind is worded by the operation. A frontend chooses only where to show it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Advice {
    Warning(String),
    /// A fact that the caller should know, or pass on.
    Note(String),
    /// What to do next.
    Next(String),
    /// The step that takes the new events to the others. A frontend that has taken it already, or that has its own way
    /// to, leaves it out.
    Share(String),
}
