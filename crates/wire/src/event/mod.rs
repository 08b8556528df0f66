//! The vocabulary that every protocol is read into.

mod defect;
mod delta;
mod kind;
mod part;

pub use defect::{Defect, DefectKind, Gravity};
pub use delta::{
    Approval, Block, Content, Delta, Error, Parts, Signal, Status, StopReason, Target, ToolUse,
    Usage,
};
pub use kind::Kind;
pub use part::{Body, File, Part, Spanned, Text};
