//! The response that each client mirror reads.

use a2alab_wire::a2a::{Binding, JsonEncoding};

use super::error::SdkError;

/// A response as a client receives it.
pub struct ReceivedResponse<'a> {
    pub body: &'a [u8],
    pub encoding: JsonEncoding,
    pub binding: Binding,
    pub delivery: Delivery,
    /// The id that the client sent, as JSON. Without a request, the first event's stands for it.
    pub rpc_id: Option<String>,
    /// The connection broke before the body was over.
    pub was_cut: bool,
}

/// How the events of a response arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// As Server-Sent Events.
    Stream,
    /// A stream was asked for, and something of another media type came.
    Mislabelled,
    /// Plain JSON values: the reply to a blocking send, or what a tool saved of a stream.
    Documents,
    /// Not at all: the response has this error status.
    Refused(u16),
}

impl ReceivedResponse<'_> {
    /// Fails on an error status, as every client does before it reads the body.
    pub(super) fn check_status(&self) -> Result<(), SdkError> {
        match self.delivery {
            Delivery::Refused(status) => Err(SdkError::http_status(status)),
            _ => Ok(()),
        }
    }

    /// Fails if the connection broke, as a client that reads the whole body would.
    pub(super) fn read_to_end(&self) -> Result<(), SdkError> {
        if self.was_cut {
            return Err(SdkError::connection_broken());
        }
        Ok(())
    }
}
