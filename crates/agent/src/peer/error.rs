//! The errors of a call to a peer.

use std::time::Duration;

use a2alab_client::api::{self, State};
use a2alab_wire::MIB;
use tokio::sync::oneshot;

use crate::store::StoreError;

/// The most text that a peer may send in one call, in bytes.
pub const LONGEST_ANSWER: usize = 16 * MIB;

/// Why a peer could not be reached, or gave no answer. No message holds a credential.
#[derive(Debug, thiserror::Error)]
pub(crate) enum PeerError {
    #[error(transparent)]
    Client(#[from] api::Error),
    /// The peer refused the message as invalid, so it has done nothing.
    #[error(transparent)]
    Invalid(api::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("it serves no agent card")]
    NoCard,
    #[error("its card did not come within {0:?}")]
    CardTimeout(Duration),
    #[error("it has not been reached yet")]
    NotDiscovered,
    #[error("timed out after {0:?}")]
    Timeout(Duration),
    #[error(transparent)]
    ReaderStopped(#[from] oneshot::error::RecvError),
    #[error("its answer passed {} MiB", LONGEST_ANSWER / MIB)]
    AnswerTooLong,
    #[error("the agent left its task {0}")]
    Unfinished(State),
    /// The task ended badly, or the reply was empty.
    #[error("{0}")]
    Unsuccessful(String),
}
