//! Reads what a request wants embedded, and refuses sizes that no model has.

use serde_json::Value;

use crate::api::EmbeddingApi;
use crate::api_error::ApiError;
use crate::json::{field, first_given, items};
use crate::prompt::content_text;

/// OpenAI's limit.
const MAX_INPUTS: usize = 2048;
const MAX_DIMENSIONS: u64 = 8192;
/// The most numbers in one response: as many inputs as are allowed, in the largest default size.
const MAX_NUMBERS: usize = MAX_INPUTS * 3072;

/// One text to embed.
pub(super) struct Input {
    pub text: String,
    pub dimensions: usize,
}

pub(super) fn inputs(
    api: EmbeddingApi,
    model: &str,
    request: &Value,
) -> Result<Vec<Input>, ApiError> {
    let (name, listed) = listed(api, request);
    if listed.is_empty() || listed.len() > MAX_INPUTS {
        return Err(ApiError::invalid(format!(
            "the request needs `{name}`, with 1 to {MAX_INPUTS} texts, and has {}",
            listed.len()
        )));
    }
    let mut inputs = Vec::new();
    for (index, item) in listed.iter().enumerate() {
        let (text, dimensions) = match api {
            EmbeddingApi::OpenAi => (plain_text(item), &request["dimensions"]),
            EmbeddingApi::Gemini | EmbeddingApi::GeminiBatch => {
                (content_text(&item["content"]), gemini_dimensions(item))
            }
            EmbeddingApi::Vertex => (
                plain_text(&item["content"]),
                gemini_dimensions(&request["parameters"]),
            ),
        };
        if text.is_empty() {
            return Err(ApiError::invalid(format!(
                "item {index} of `{name}` has no text to embed"
            )));
        }
        let dimensions = match dimensions {
            Value::Null => default_dimensions(api, model),
            given => checked_dimensions(given)?,
        };
        inputs.push(Input { text, dimensions });
    }
    let numbers: usize = inputs.iter().map(|input| input.dimensions).sum();
    if numbers > MAX_NUMBERS {
        return Err(ApiError::invalid(format!(
            "the vectors would have {numbers} numbers, and a response may have {MAX_NUMBERS}: \
             send fewer texts at once"
        )));
    }
    Ok(inputs)
}

/// Returns the name of the field that holds the inputs, and the inputs.
fn listed(api: EmbeddingApi, request: &Value) -> (&'static str, &[Value]) {
    let list = |name| (name, items(&request[name]).as_slice());
    let input = &request["input"];
    match api {
        EmbeddingApi::OpenAi if input.is_string() || input[0].is_number() => {
            ("input", std::slice::from_ref(input))
        }
        EmbeddingApi::OpenAi => list("input"),
        EmbeddingApi::Gemini => ("content", std::slice::from_ref(request)),
        EmbeddingApi::GeminiBatch => list("requests"),
        EmbeddingApi::Vertex => list("instances"),
    }
}

/// Returns a string, or a list of token ids as a text in which each id is a word.
fn plain_text(input: &Value) -> String {
    if let Some(text) = input.as_str() {
        return text.to_owned();
    }
    let ids = items(input).map(|id| Some(format!("{} ", id.as_u64()?)));
    ids.collect::<Option<_>>().unwrap_or_default()
}

fn gemini_dimensions(settings: &Value) -> &Value {
    let places = [settings, field(settings, "embedContentConfig")];
    first_given(places.map(|place| field(place, "outputDimensionality"))).unwrap_or(&Value::Null)
}

fn checked_dimensions(given: &Value) -> Result<usize, ApiError> {
    match given.as_u64() {
        Some(dimensions @ 1..=MAX_DIMENSIONS) => Ok(dimensions as usize),
        _ => Err(ApiError::invalid(format!(
            "the number of dimensions must be a whole number from 1 to {MAX_DIMENSIONS}"
        ))),
    }
}

/// Returns the size that the real model has, since a vector store is set up for it.
fn default_dimensions(api: EmbeddingApi, model: &str) -> usize {
    if model.contains("embedding-3-large") || model.contains("gemini-embedding") {
        3072
    } else if api == EmbeddingApi::OpenAi {
        1536
    } else {
        768
    }
}
