//! Bytes to events and back, for every protocol that a2alab reads. No socket, file or clock.
//!
//! It also parses the values that flags and files share: `duration`, `url_host` and `values`.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

pub mod caller;
pub mod decoder;
pub mod duration;
pub mod event;
pub mod frames;
pub mod import;
mod inline_vec;
pub mod json;
pub mod masking;
pub mod protocols;
pub mod state;
pub mod url_host;
pub mod values;

pub use a2alab_capture::MIB;
pub use inline_vec::InlineVec;
pub use protocols::a2a;
