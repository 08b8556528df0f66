//! Tells the masker what identifies a block in each protocol.

use std::sync::LazyLock;

use a2alab_capture::Response;
use a2alab_capture::mask::BodyFormat;

use crate::protocols;

/// The field numbers from A2A's `StreamResponse` down to the id of an updated artifact.
const A2A_BLOCK_PATH: &[u64] = &[4, 3, 1];

/// The keys of every protocol apply to every body, which is masked before it is recognised.
static BLOCK_KEYS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let mut keys = vec!["artifactId", "artifact_id"];
    for protocol in protocols::all() {
        keys.extend(protocol.block_keys());
    }
    keys
});

/// Returns the format in which a JSON or SSE body is masked.
pub fn json_format() -> BodyFormat {
    BodyFormat::Json(&BLOCK_KEYS)
}

/// Returns the format in which the body of `response` is masked.
pub fn format_of(response: &Response) -> BodyFormat {
    if response.is_grpc() {
        BodyFormat::Protobuf(A2A_BLOCK_PATH)
    } else {
        json_format()
    }
}

#[cfg(test)]
mod tests {
    use a2alab_capture::Chunk;
    use a2alab_capture::mask::Mask;
    use serde_json::json;

    use super::*;
    use crate::a2a::grpc::Codec;
    use crate::a2a::request::Operation;

    #[test]
    fn a_secret_is_followed_through_grpc_messages() {
        let codec = Codec::of_reply(Operation::Stream);
        let artifact = |id, part| {
            let update = json!({"artifact": {"artifactId": id, "parts": [part]}});
            codec.write(json!({"artifactUpdate": update})).unwrap()
        };
        let stream = |secret: &str| {
            let events = secret.chars().flat_map(|letter| {
                [
                    artifact("a", json!({"text": letter})),
                    artifact("b", json!({"text": "other"})),
                    artifact("c", json!({"data": {"delta": letter}})),
                ]
            });
            events.flatten().collect::<Vec<u8>>()
        };
        let secret = "opensesame";
        let sent = Chunk::new(None, stream(secret));
        let masked = Mask::from_iter([secret]).whole(sent, BodyFormat::Protobuf(A2A_BLOCK_PATH));
        assert_eq!(masked.bytes, stream("**********"));
    }
}
