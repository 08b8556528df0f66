//! Tells the masker where each protocol keeps the text that it streams in pieces.

use std::sync::LazyLock;

use a2alab_capture::Response;
use a2alab_capture::mask::{BlockKeys, BodyFormat, ProtobufText, TextLayout};

use crate::protocols;

const A2A_TEXT_KEY: &str = "text";

/// The field numbers from A2A's `StreamResponse` down to a part's text: in an artifact update, in a
/// status update and in a message.
const A2A_PROTOBUF_TEXTS: &[ProtobufText] = &[
    ProtobufText {
        path: &[4, 3, 4, 1],
        is_in_block: true,
    },
    ProtobufText {
        path: &[3, 3, 2, 5, 1],
        is_in_block: false,
    },
    ProtobufText {
        path: &[2, 5, 1],
        is_in_block: false,
    },
];

/// The keys of every protocol apply to every body, which is masked before it is recognised.
static JSON_LAYOUT: LazyLock<TextLayout> = LazyLock::new(|| {
    let mut keys = vec![A2A_TEXT_KEY];
    for protocol in protocols::all() {
        keys.extend(protocol.text_keys());
    }
    TextLayout {
        keys,
        blocks: BlockKeys {
            object: "artifact",
            ids: &["artifactId", "artifact_id"],
            text: A2A_TEXT_KEY,
        },
    }
});

/// Returns the format in which a JSON or SSE body is masked.
pub fn json_format() -> BodyFormat {
    BodyFormat::Json(&JSON_LAYOUT)
}

/// Returns the format in which the body of `response` is masked.
pub fn format_of(response: &Response) -> BodyFormat {
    if response.is_grpc() {
        BodyFormat::Protobuf(A2A_PROTOBUF_TEXTS)
    } else {
        json_format()
    }
}

#[cfg(test)]
mod tests {
    use a2alab_capture::Chunk;
    use a2alab_capture::mask::Mask;

    use super::*;
    use crate::a2a::grpc::Codec;
    use crate::a2a::request::Operation;

    const SECRET: &str = "abab/abc-12345";

    #[test]
    fn a_secret_is_followed_through_grpc_messages() {
        let codec = Codec::of_reply(Operation::Stream);
        let parts = |text: &str| serde_json::json!([{"text": text, "metadata": {"n": 1.5}}]);
        let artifact = |text| serde_json::json!({"artifactUpdate": {"append": true, "artifact": {"parts": parts(text)}}});
        let status = |text| serde_json::json!({"statusUpdate": {"status": {"message": {"parts": parts(text)}}}});
        // A text of 92 bytes has a backslash for its length.
        let whole = format!("{SECRET:92}");
        let events = [
            artifact("is abab/"),
            status("Working"),
            artifact("abc-12345."),
            status(&whole),
        ];
        let mut masker = Mask::from_iter([SECRET]).body(BodyFormat::Protobuf(A2A_PROTOBUF_TEXTS));
        let mut out = Vec::new();
        for json in events {
            masker.feed(Chunk::new(None, codec.write(json).unwrap()), |chunk| {
                out.push(chunk)
            });
        }
        let read: String = out
            .iter()
            .map(|chunk| codec.read(&chunk.bytes).unwrap().to_string())
            .collect();
        assert!(
            !read.contains("abab") && !read.contains("123") && read.contains("\"*********.\""),
            "{read}"
        );
    }

    #[test]
    fn a_secret_is_followed_through_the_text_keys_of_every_protocol() {
        for key in &JSON_LAYOUT.keys {
            let stream = |pieces: [&str; 2]| {
                pieces
                    .map(|piece| format!("data: {{\"{key}\":\"{piece}\"}}\n\n"))
                    .concat()
            };
            let sent = Chunk::new(None, stream(["abab/", "abc-12345"]));
            let masked = Mask::from_iter([SECRET]).whole(sent, json_format());
            assert_eq!(masked.bytes, stream(["*****", "*********"]));
        }
    }
}
