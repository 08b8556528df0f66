//! A2A 1.0 over gRPC. Messages are turned into their proto-JSON form, which the rest already speaks.

mod frames;
mod status;

use a2a_pb::protojson as pb;
pub(crate) use frames::Deframer;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use status::{read_status, write_status};

use crate::a2a::request::Operation;

pub const SERVICE: &str = "lf.a2a.v1.A2AService";
pub const MEDIA_TYPE: &str = a2alab_capture::GRPC_MEDIA_TYPE;

/// Converts one message type.
#[derive(Clone, Copy, Debug)]
pub struct Codec {
    encode: fn(Value) -> Result<Vec<u8>, CodecError>,
    decode: fn(&[u8]) -> Result<String, CodecError>,
}

/// Why a message cannot be converted.
#[derive(Debug, thiserror::Error)]
pub enum CodecError {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Protobuf(#[from] prost::DecodeError),
    #[error("the message is too long for a gRPC frame")]
    TooLong(#[from] std::num::TryFromIntError),
    #[error("{0}")]
    Frame(String),
    #[error("the body holds no whole gRPC message")]
    NoMessage,
}

impl Codec {
    fn of<T: prost::Message + Default + Serialize + DeserializeOwned>() -> Self {
        Self {
            encode: |json| Ok(serde_json::from_value::<T>(json)?.encode_to_vec()),
            decode: |bytes| with_sorted_keys(&T::decode(bytes)?),
        }
    }

    pub fn of_request(operation: Operation) -> Self {
        match operation {
            Operation::Send | Operation::Stream => Self::of::<pb::SendMessageRequest>(),
            Operation::Subscribe => Self::of::<pb::SubscribeToTaskRequest>(),
            Operation::Get => Self::of::<pb::GetTaskRequest>(),
            Operation::Cancel => Self::of::<pb::CancelTaskRequest>(),
            Operation::List => Self::of::<pb::ListTasksRequest>(),
            Operation::ExtendedCard => Self::of::<pb::GetExtendedAgentCardRequest>(),
            Operation::SetPush => Self::of::<pb::TaskPushNotificationConfig>(),
            Operation::GetPush => Self::of::<pb::GetTaskPushNotificationConfigRequest>(),
            Operation::ListPush => Self::of::<pb::ListTaskPushNotificationConfigsRequest>(),
            Operation::DeletePush => Self::of::<pb::DeleteTaskPushNotificationConfigRequest>(),
        }
    }

    pub fn of_reply(operation: Operation) -> Self {
        match operation {
            Operation::Send => Self::of::<pb::SendMessageResponse>(),
            Operation::Stream | Operation::Subscribe => Self {
                decode: decode_event,
                ..Self::of::<pb::StreamResponse>()
            },
            Operation::Get | Operation::Cancel => Self::of::<pb::Task>(),
            Operation::List => Self::of::<pb::ListTasksResponse>(),
            Operation::ExtendedCard => Self::of::<pb::AgentCard>(),
            Operation::SetPush | Operation::GetPush => Self::of::<pb::TaskPushNotificationConfig>(),
            Operation::ListPush => Self::of::<pb::ListTaskPushNotificationConfigsResponse>(),
            // Its reply is empty, as this message is with no field set.
            Operation::DeletePush => Self::of::<pb::GetExtendedAgentCardRequest>(),
        }
    }

    /// Writes a message, with the five bytes that frame it.
    pub fn write(self, json: Value) -> Result<Vec<u8>, CodecError> {
        let message = (self.encode)(json)?;
        let length = u32::try_from(message.len())?;
        Ok([&[0][..], &length.to_be_bytes(), &message].concat())
    }

    /// Reads a body that holds one framed message.
    pub fn read(self, body: &[u8]) -> Result<Value, CodecError> {
        let mut deframer = Deframer::new(self, crate::frames::DEFAULT_MAX_EVENT_SIZE);
        let mut first = None;
        deframer.feed(body, None, &mut |frame, fault| {
            first.get_or_insert_with(|| match fault {
                Some(fault) => Err(CodecError::Frame(fault.to_owned())),
                None => Ok(serde_json::from_slice(frame.data)?),
            });
        });
        first.unwrap_or(Err(CodecError::NoMessage))
    }
}

/// Maps come out in a random order, and a capture has to read the same each time.
fn with_sorted_keys(message: &impl Serialize) -> Result<String, CodecError> {
    let mut json = serde_json::to_value(message)?;
    json.sort_all_objects();
    Ok(json.to_string())
}

/// Most events have no map, and sorting would more than double their cost.
fn decode_event(bytes: &[u8]) -> Result<String, CodecError> {
    let event: pb::StreamResponse = prost::Message::decode(bytes)?;
    let json = serde_json::to_string(&event)?;
    // A map is the value of `metadata` or of `data`.
    if json.contains(r#"data":"#) {
        with_sorted_keys(&event)
    } else {
        Ok(json)
    }
}

#[cfg(test)]
mod tests;
