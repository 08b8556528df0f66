//! A scripted reply made ready for one request, in no API's shape yet.

use std::iter::once;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::Prompt;
use crate::script::{DEFAULT_TEXT, Fault, Reply, ToolCall};

/// Cuts up what has no spaces, such as JSON and Chinese.
const LONGEST_TOKEN: usize = 16;
const BYTES_PER_INPUT_TOKEN: usize = 4;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{ *(user_text|tool_result) *\}\}").expect("the pattern is valid")
});

pub(crate) struct Answer {
    pub id: String,
    /// In seconds since 1970.
    pub created: i64,
    pub model: String,
    pub blocks: Vec<Block>,
    pub hit_token_limit: bool,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

pub(crate) struct Block {
    pub kind: Kind,
    /// For a tool call, its arguments.
    pub text: String,
    token_ends: Vec<usize>,
}

#[derive(PartialEq, Eq)]
pub(crate) enum Kind {
    Reasoning,
    Text,
    ToolCall { id: String, name: String },
}

/// A moment of a stream. The numbers are a block's index and a token's.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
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

impl Answer {
    pub fn new(
        reply: &Reply,
        prompt: &Prompt,
        request_size: usize,
        id: String,
        created: i64,
    ) -> Self {
        let blocks = match reply.fault {
            Some(Fault::Empty) => Vec::new(),
            _ if reply.has_content() => blocks(reply, prompt, &id),
            _ => vec![Block::of_words(Kind::Text, DEFAULT_TEXT)],
        };
        let count = |given: Option<u32>, estimate: usize| given.map_or(estimate as u64, u64::from);
        Self {
            id,
            created,
            model: prompt.model.clone(),
            hit_token_limit: reply.fault == Some(Fault::MaxTokens),
            input_tokens: count(
                reply.usage.input_tokens,
                request_size.div_ceil(BYTES_PER_INPUT_TOKEN),
            ),
            output_tokens: count(
                reply.usage.output_tokens,
                blocks.iter().map(Block::token_count).sum(),
            ),
            blocks,
        }
    }

    pub fn steps(&self) -> impl Iterator<Item = Step> + use<> {
        let counts: Vec<_> = self.blocks.iter().map(Block::token_count).collect();
        let middle = counts.into_iter().enumerate().flat_map(|(block, count)| {
            let tokens = (0..count).map(move |token| Step::Token(block, token));
            once(Step::Open(block))
                .chain(tokens)
                .chain([Step::Close(block)])
        });
        once(Step::Start).chain(middle).chain([Step::Finish])
    }

    /// How many steps it takes to send half of the tokens, rounded up.
    pub fn steps_to_half(&self) -> usize {
        let half = self
            .blocks
            .iter()
            .map(Block::token_count)
            .sum::<usize>()
            .div_ceil(2);
        let tokens = self
            .steps()
            .enumerate()
            .filter(|(_, step)| matches!(step, Step::Token(..)));
        tokens.take(half).last().map_or(1, |(index, _)| index + 1)
    }

    pub fn block(&self, kind: &Kind) -> Option<&Block> {
        self.blocks.iter().find(|block| block.kind == *kind)
    }

    /// The calls come last, so a block before this index is no call.
    pub fn first_call(&self) -> Option<usize> {
        self.blocks
            .iter()
            .position(|block| matches!(block.kind, Kind::ToolCall { .. }))
    }

    pub fn reasoning_tokens(&self) -> u64 {
        self.output_tokens
            .min(self.block(&Kind::Reasoning).map_or(0, Block::token_count) as u64)
    }
}

impl Block {
    fn of_tokens<T: AsRef<str>>(kind: Kind, tokens: impl Iterator<Item = T>) -> Self {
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

    fn of_words(kind: Kind, text: &str) -> Self {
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

    fn token_count(&self) -> usize {
        self.token_ends.len()
    }

    pub fn token(&self, index: usize) -> &str {
        let start = index
            .checked_sub(1)
            .map_or(0, |previous| self.token_ends[previous]);
        &self.text[start..self.token_ends[index]]
    }
}

fn blocks(reply: &Reply, prompt: &Prompt, answer_id: &str) -> Vec<Block> {
    let words =
        |kind, text: &Option<String>| Some(Block::of_words(kind, &filled(text.as_ref()?, prompt)));
    let chunks = (!reply.chunks.is_empty()).then(|| {
        Block::of_tokens(
            Kind::Text,
            reply.chunks.iter().map(|chunk| filled(chunk, prompt)),
        )
    });
    let calls = reply.tool_calls.iter().enumerate().map(|(index, call)| {
        let id = call
            .id
            .clone()
            .unwrap_or_else(|| format!("call_{answer_id}_{index}"));
        Block::of_words(
            Kind::ToolCall {
                id,
                name: call.name.clone(),
            },
            &arguments(call, prompt),
        )
    });
    let prose = [
        words(Kind::Reasoning, &reply.reasoning),
        words(Kind::Text, &reply.text),
        chunks,
    ];
    prose.into_iter().flatten().chain(calls).collect()
}

fn arguments(call: &ToolCall, prompt: &Prompt) -> String {
    match &call.arguments {
        Value::Null => "{}".to_owned(),
        Value::String(raw) => filled(raw, prompt),
        // A placeholder can only be inside a JSON string, so what replaces it is escaped as one.
        mapping => fill(&mapping.to_string(), prompt, |text| {
            let quoted = Value::from(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        }),
    }
}

fn filled(template: &str, prompt: &Prompt) -> String {
    fill(template, prompt, |text| text)
}

fn fill(template: &str, prompt: &Prompt, escape: fn(String) -> String) -> String {
    let value = |found: &Captures<'_>| {
        escape(if &found[1] == "user_text" {
            prompt.user_text.clone()
        } else {
            prompt.tool_results.join("\n")
        })
    };
    PLACEHOLDER.replace_all(template, value).into_owned()
}
