//! Answers the requests for embeddings. They take no reply from the script.

mod request;
mod vector;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use request::Input;
use serde_json::{Value, json};

use crate::api::EmbeddingApi;
use crate::api_error::ApiError;
use crate::completion::estimated_tokens;

/// Returns the body that answers `request`.
///
/// It is put together as text, since a `Value` would take many times the memory of its numbers.
pub(crate) fn answer(api: EmbeddingApi, model: &str, request: &Value) -> Result<String, ApiError> {
    let inputs = request::inputs(api, model, request)?;
    let is_base64 = match request["encoding_format"].as_str() {
        None | Some("float") => false,
        Some("base64") => true,
        Some(_) => {
            return Err(ApiError::invalid(
                "`encoding_format` is `float` or `base64`",
            ));
        }
    };
    let entries = inputs.iter().enumerate();
    let entries: Vec<_> = entries
        .map(|(index, input)| entry(api, index, input, is_base64))
        .collect();
    let entries = entries.join(",");
    Ok(match api {
        EmbeddingApi::OpenAi => {
            let tokens: usize = inputs.iter().map(tokens).sum();
            let usage = json!({"prompt_tokens": tokens, "total_tokens": tokens});
            let model = json!(model);
            format!(r#"{{"object":"list","data":[{entries}],"model":{model},"usage":{usage}}}"#)
        }
        EmbeddingApi::Gemini => format!(r#"{{"embedding":{entries}}}"#),
        EmbeddingApi::GeminiBatch => format!(r#"{{"embeddings":[{entries}]}}"#),
        EmbeddingApi::Vertex => format!(r#"{{"predictions":[{entries}]}}"#),
    })
}

fn entry(api: EmbeddingApi, index: usize, input: &Input, is_base64: bool) -> String {
    let vector = vector::embed(&input.text, input.dimensions);
    let values = if is_base64 {
        let bytes: Vec<_> = vector.iter().flat_map(|x| x.to_le_bytes()).collect();
        json!(BASE64_STANDARD.encode(bytes)).to_string()
    } else {
        serde_json::to_string(&vector).expect("numbers can be written as JSON")
    };
    match api {
        EmbeddingApi::OpenAi => {
            format!(r#"{{"object":"embedding","index":{index},"embedding":{values}}}"#)
        }
        EmbeddingApi::Gemini | EmbeddingApi::GeminiBatch => format!(r#"{{"values":{values}}}"#),
        EmbeddingApi::Vertex => {
            let statistics = json!({"token_count": tokens(input), "truncated": false});
            format!(r#"{{"embeddings":{{"values":{values},"statistics":{statistics}}}}}"#)
        }
    }
}

fn tokens(input: &Input) -> usize {
    estimated_tokens(input.text.len())
}
