//! A scripted reply made ready for one request, in no API's shape yet.

use std::iter::once;

use crate::script::{ModelFault, ModelReply};

/// The most characters in a token. It cuts up text that has no spaces, such as JSON and Chinese.
const LONGEST_TOKEN: usize = 16;
const BYTES_PER_INPUT_TOKEN: usize = 4;

/// What the model says in reply to one request.
pub(crate) struct Completion {
    pub id: String,
    /// When it was made, in seconds since 1970.
    pub created: i64,
    pub model: String,
    pub blocks: Vec<ContentBlock>,
    pub hit_token_limit: bool,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

/// The reasoning, the text or one tool call of a completion.
pub(crate) struct ContentBlock {
    pub kind: BlockKind,
    /// Its text, or the arguments of a tool call.
    pub text: String,
    token_ends: Vec<usize>,
}

/// What a block of a reply holds.
#[derive(PartialEq, Eq)]
pub(crate) enum BlockKind {
    Reasoning,
    Text,
    ToolCall { id: String, name: String },
}

/// One step in streaming a completion. The numbers are a block's index and a token's.
#[derive(Clone, Copy, Debug)]
pub(crate) enum StreamStep {
    Start,
    Open(usize),
    Token(usize, usize),
    Close(usize),
    Finish,
    /// The API's own report of an error in mid-stream.
    Fail,
    /// An event that lacks its fields.
    Malformed,
}

impl Completion {
    pub fn new(
        reply: &ModelReply,
        model: String,
        blocks: Vec<ContentBlock>,
        request_size: usize,
        id: String,
        created: i64,
    ) -> Self {
        let count = |given: Option<u32>, estimate: usize| given.map_or(estimate as u64, u64::from);
        Self {
            id,
            created,
            model,
            hit_token_limit: reply.fault == Some(ModelFault::MaxTokens),
            input_tokens: count(reply.usage.input_tokens, estimated_tokens(request_size)),
            output_tokens: count(
                reply.usage.output_tokens,
                blocks.iter().map(ContentBlock::token_count).sum(),
            ),
            blocks,
        }
    }

    /// Returns the steps of a healthy stream.
    pub fn steps(&self) -> impl Iterator<Item = StreamStep> + use<> {
        let counts: Vec<_> = self.blocks.iter().map(ContentBlock::token_count).collect();
        let middle = counts.into_iter().enumerate().flat_map(|(block, count)| {
            let tokens = (0..count).map(move |token| StreamStep::Token(block, token));
            once(StreamStep::Open(block))
                .chain(tokens)
                .chain([StreamStep::Close(block)])
        });
        once(StreamStep::Start)
            .chain(middle)
            .chain([StreamStep::Finish])
    }

    /// Returns how many steps it takes to send half of the tokens, rounded up.
    pub fn steps_to_half(&self) -> usize {
        let token_count: usize = self.blocks.iter().map(ContentBlock::token_count).sum();
        let half = token_count.div_ceil(2);
        let tokens = self
            .steps()
            .enumerate()
            .filter(|(_, step)| matches!(step, StreamStep::Token(..)));
        tokens.take(half).last().map_or(1, |(index, _)| index + 1)
    }

    pub fn block(&self, kind: &BlockKind) -> Option<&ContentBlock> {
        self.blocks.iter().find(|block| block.kind == *kind)
    }

    /// Returns the index of the first tool call. All later blocks are tool calls too.
    pub fn first_call(&self) -> Option<usize> {
        self.blocks
            .iter()
            .position(|block| matches!(block.kind, BlockKind::ToolCall { .. }))
    }

    pub fn reasoning_tokens(&self) -> u64 {
        self.output_tokens.min(
            self.block(&BlockKind::Reasoning)
                .map_or(0, ContentBlock::token_count) as u64,
        )
    }
}

impl ContentBlock {
    pub fn of_tokens<T: AsRef<str>>(kind: BlockKind, tokens: impl Iterator<Item = T>) -> Self {
        let mut block = Self {
            kind,
            text: String::new(),
            token_ends: Vec::new(),
        };
        for token in tokens {
            block.text.push_str(token.as_ref());
            block.token_ends.push(block.text.len());
        }
        block
    }

    pub fn of_words(kind: BlockKind, text: &str) -> Self {
        let mut length = 0;
        let ends_a_token = |character: char| {
            length = if character.is_whitespace() {
                0
            } else {
                (length + 1) % LONGEST_TOKEN
            };
            length == 0
        };
        Self::of_tokens(kind, text.split_inclusive(ends_a_token))
    }

    pub fn token_count(&self) -> usize {
        self.token_ends.len()
    }

    pub fn token(&self, index: usize) -> &str {
        let start = index
            .checked_sub(1)
            .map_or(0, |previous| self.token_ends[previous]);
        &self.text[start..self.token_ends[index]]
    }
}

/// Returns how many tokens an input of this many bytes counts as.
pub(crate) fn estimated_tokens(bytes: usize) -> usize {
    bytes.div_ceil(BYTES_PER_INPUT_TOKEN)
}
