//! The ids by which the page refers to things.

/// Identifies a run, a chat or a waiting tool call. No id is used twice.
pub(crate) type Id = u32;
