//! What the user of each client ends up with.
//!
//! The official clients frame, validate and assemble a stream each in its own way, so each mirror
//! reads the raw body for itself. `interop/tests/test_mirror.py` holds them to the real SDKs.

mod display;
mod framing;
mod harm;
mod javascript;
mod plain;
mod python;
mod shapes;
mod validation;

use a2alab_wire::a2a::{Binding, JsonEncoding};
use display::Display;
pub use harm::attribute;

use crate::report::ClientView;
use crate::rules::Rule;
use crate::rules::content::broken_unicode;
use crate::rules::delivery::{content_type, http_status};
use crate::rules::framing::{invalid_json, sse_framing, truncated_stream};
use crate::rules::lifecycle::no_terminal_state;
use crate::rules::protocol::{mixed_versions, rpc_envelope, rpc_error, schema, unknown_state};

/// Up to this size a body is kept, so that findings can say whom they hurt without being asked.
pub const SMALL_BODY: usize = 1 << 20;

/// The client that shows nothing until the reply is over.
pub const FINAL_TASK: &str = "final-task";

/// A response as a client meets it.
pub struct Reply<'a> {
    pub body: &'a [u8],
    pub shape: JsonEncoding,
    pub binding: Binding,
    pub delivery: Delivery,
    /// The id that the client sent, as JSON. Without a request, the first event's stands for it.
    pub rpc_id: Option<String>,
    pub was_cut: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    Stream,
    /// A stream was asked for, and something of another media type came.
    Mislabelled,
    /// Plain JSON values: the reply to a blocking send, or what a tool saved of a stream.
    Documents,
    Refused(u16),
}

/// An error that a client raises.
#[derive(Debug)]
struct Raised {
    message: String,
    /// The rules whose faults can cause it.
    causes: Vec<&'static Rule>,
}

impl Raised {
    fn new(causes: &[&'static Rule], message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            causes: causes.to_vec(),
        }
    }

    fn not_json() -> Self {
        Self::new(
            &[
                &invalid_json::RULE,
                &sse_framing::RULE,
                &truncated_stream::RULE,
            ],
            "an event is not JSON",
        )
    }

    fn invalid(reason: impl std::fmt::Display) -> Self {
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

    fn by_agent() -> Self {
        Self::new(&[&rpc_error::RULE], "the agent's error is raised")
    }

    fn not_a_stream() -> Self {
        Self::new(
            &[&content_type::RULE, &rpc_error::RULE],
            "the response is not an event stream",
        )
    }
}

type Mirror = fn(&Reply<'_>, &mut Display) -> Result<(), Raised>;

const MIRRORS: [(&str, Mirror); 5] = [
    ("python-0.3", python::version_0_3),
    ("python-1", python::version_1),
    ("javascript", javascript::version_1),
    ("join-everything", plain::join_everything),
    (FINAL_TASK, plain::final_task),
];

pub fn predict(reply: &Reply<'_>) -> Vec<ClientView> {
    let view = |(client, mirror): (&'static str, Mirror)| {
        let mut display = Display::default();
        let raised = match reply.delivery {
            Delivery::Refused(status) => Err(Raised::new(
                &[&http_status::RULE],
                format!("HTTP {status} is raised"),
            )),
            _ => mirror(reply, &mut display),
        };
        let (error, causes) = raised
            .err()
            .map(|Raised { message, causes }| (message, causes))
            .unzip();
        ClientView {
            client,
            text: display.text(),
            error,
            causes: causes.unwrap_or_default(),
        }
    };
    MIRRORS.map(view).into()
}

impl Reply<'_> {
    /// How reading to the end of the body goes.
    fn end(&self) -> Result<(), Raised> {
        let cut = || {
            Raised::new(
                &[&no_terminal_state::RULE, &truncated_stream::RULE],
                "the connection breaks",
            )
        };
        if self.was_cut { Err(cut()) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests;
