//! Records the calls that pass a tap, and answers later requests from those recordings.
//!
//! A [`Recorder`] keeps calls, and [`folder`] stores them. A [`Replayer`] finds the recording whose
//! [`RequestKey`] fits a request, and a [`StrictReplay`] serves it, or refuses with a [`Miss`].
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod call;
mod content;
mod echo;
mod entry;
pub mod folder;
mod key;
mod masking;
mod miss;
mod recorder;
mod replayer;
mod request;
mod strict;
#[cfg(test)]
mod testing;

pub use call::RecordedCall;
pub use content::ReplyContent;
pub use key::{IgnoreError, Ignored, Matching, RequestKey};
pub use miss::Miss;
pub use recorder::{Recorder, whole_response};
pub use replayer::Replayer;
pub use request::{CallKind, ReadRequest};
pub use strict::StrictReplay;
