//! The errors that the mirrored clients raise.

use crate::rules::Rule;
use crate::rules::chunks::append_without_artifact;
use crate::rules::content::broken_unicode;
use crate::rules::delivery::connection_cut;
use crate::rules::delivery::{content_type, http_status};
use crate::rules::framing::{invalid_json, sse_framing, truncated_stream};
use crate::rules::lifecycle::no_terminal_state;
use crate::rules::protocol::{mixed_versions, rpc_envelope, rpc_error, schema, unknown_state};

/// An error that a client raises.
#[derive(Clone, Debug)]
pub(super) struct SdkError {
    pub message: String,
    /// The rules whose faults can cause it.
    pub causes: Vec<&'static Rule>,
}

impl SdkError {
    pub fn new(causes: &[&'static Rule], message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            causes: causes.to_vec(),
        }
    }

    pub fn not_json() -> Self {
        Self::new(
            &[
                &invalid_json::RULE,
                &sse_framing::RULE,
                &truncated_stream::RULE,
            ],
            "an event is not JSON",
        )
    }

    pub fn invalid(reason: impl std::fmt::Display) -> Self {
        Self::new(
            &[
                &schema::RULE,
                &unknown_state::RULE,
                &mixed_versions::RULE,
                &rpc_envelope::RULE,
                &broken_unicode::RULE,
            ],
            format!("an event fails validation: {reason}"),
        )
    }

    /// The client raises an error that the agent sent.
    pub fn by_agent() -> Self {
        Self::new(&[&rpc_error::RULE], "the agent's error is raised")
    }

    pub fn orphan_chunk() -> Self {
        Self::new(
            &[&append_without_artifact::RULE],
            "a chunk appends to an artifact that does not exist",
        )
    }

    pub fn http_status(status: u16) -> Self {
        Self::new(&[&http_status::RULE], format!("HTTP {status} is raised"))
    }

    pub fn connection_broken() -> Self {
        Self::new(
            &[
                &no_terminal_state::RULE,
                &truncated_stream::RULE,
                &connection_cut::RULE,
            ],
            "the connection breaks",
        )
    }

    pub fn not_a_stream() -> Self {
        Self::new(
            &[&content_type::RULE, &rpc_error::RULE],
            "the response is not an event stream",
        )
    }
}
