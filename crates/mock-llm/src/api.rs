//! The model APIs that are served, and what a request's path asks of them.

use schemars::JsonSchema;
use serde::Serialize;

/// A model API that the mock serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    /// OpenAI's Chat Completions.
    ChatCompletions,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Messages,
    /// Google's Gemini.
    Gemini,
}

/// What a request asks the model to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Operation {
    /// Give a reply, which comes from the script.
    Generate,
    /// Count the tokens of a prompt.
    CountTokens,
    /// Turn texts into vectors.
    Embed,
}

/// How a reply is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Framing {
    Document,
    Sse,
    /// A stream of events as one JSON array, which is Gemini's default.
    JsonArray,
}

/// One of the routes for embeddings, each of which has its own shapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EmbeddingApi {
    OpenAi,
    Gemini,
    GeminiBatch,
    Vertex,
}

/// What a `POST` is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Endpoint {
    /// Gemini's URL sets the framing. In the other APIs, the body does.
    Generate(Api, Option<Framing>),
    CountTokens(Api),
    Embed(EmbeddingApi),
}

impl Endpoint {
    /// The endpoints that have a fixed path.
    pub const FIXED: [(&str, Self); 5] = [
        (
            "/chat/completions",
            Self::Generate(Api::ChatCompletions, None),
        ),
        ("/responses", Self::Generate(Api::Responses, None)),
        ("/messages", Self::Generate(Api::Messages, None)),
        ("/messages/count_tokens", Self::CountTokens(Api::Messages)),
        ("/embeddings", Self::Embed(EmbeddingApi::OpenAi)),
    ];

    /// Returns the endpoint of a Gemini path that ends in `:method`.
    pub fn of_gemini(method: &str, asks_for_sse: bool) -> Option<Self> {
        let generate = |framing| Self::Generate(Api::Gemini, Some(framing));
        Some(match method {
            "generateContent" => generate(Framing::Document),
            "streamGenerateContent" if asks_for_sse => generate(Framing::Sse),
            "streamGenerateContent" => generate(Framing::JsonArray),
            "countTokens" => Self::CountTokens(Api::Gemini),
            "embedContent" => Self::Embed(EmbeddingApi::Gemini),
            "batchEmbedContents" => Self::Embed(EmbeddingApi::GeminiBatch),
            "predict" => Self::Embed(EmbeddingApi::Vertex),
            _ => return None,
        })
    }

    pub fn api(self) -> Option<Api> {
        match self {
            Self::Generate(api, _) | Self::CountTokens(api) => Some(api),
            Self::Embed(EmbeddingApi::OpenAi) => None,
            Self::Embed(_) => Some(Api::Gemini),
        }
    }

    pub fn operation(self) -> Operation {
        match self {
            Self::Generate(..) => Operation::Generate,
            Self::CountTokens(_) => Operation::CountTokens,
            Self::Embed(_) => Operation::Embed,
        }
    }
}
