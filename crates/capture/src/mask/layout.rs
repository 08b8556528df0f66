//! Describes where a protocol keeps the text that it streams in pieces.
//!
//! A model may repeat a secret one token to an event, so the masker joins the pieces before it
//! searches. The caller says where they are, since this crate knows no protocol.

/// How a body is encoded, and where its text is.
#[derive(Clone, Copy)]
pub enum BodyFormat {
    /// JSON, in any framing, or plain text.
    Json(&'static TextLayout),
    /// Length-prefixed gRPC messages.
    Protobuf(&'static [ProtobufText]),
}

/// The JSON keys that hold streamed text.
pub struct TextLayout {
    /// The string values of each key are joined into one text. A key may have up to 32 bytes.
    pub keys: Vec<&'static str>,
    pub blocks: BlockKeys,
}

/// The JSON keys of blocks: texts that have an id, and whose pieces may be interleaved.
pub struct BlockKeys {
    /// The key of the object that holds a piece of a block. It applies until the event ends.
    pub object: &'static str,
    /// The keys of the block's id.
    pub ids: &'static [&'static str],
    /// The key of the block's text.
    pub text: &'static str,
}

/// A protobuf field that holds streamed text.
pub struct ProtobufText {
    /// The field numbers from the outermost message down to the text.
    pub path: &'static [u64],
    /// Whether the text belongs to a block, which other text between its pieces does not interrupt.
    pub is_in_block: bool,
}

/// Identifies one of the joined texts of a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TextId {
    /// The values of the key with this index in [`TextLayout::keys`].
    Key(usize),
    /// The block whose id has this hash.
    Block(u64),
}
