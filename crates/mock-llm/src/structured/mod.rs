//! Structured output: the JSON that a request demands, and a value that meets the demand.

mod example;
mod keywords;
mod pattern;
mod scalars;
#[cfg(test)]
mod tests;

pub(crate) use example::NoExample;
use serde_json::{Value, json};

use crate::api::Api;
use crate::json::{field, first_given};
use crate::tools;

/// The JSON that a request demands in place of prose.
#[derive(Debug, PartialEq)]
pub(crate) struct OutputFormat {
    /// With none, any object will do.
    schema: Option<Value>,
    pub target: OutputTarget,
}

/// Where in the reply the JSON goes.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum OutputTarget {
    Text,
    /// The text, with no quotes around a string. This is Gemini's `text/x.enum`.
    BareText,
    /// The arguments of a call to this tool.
    Tool(String),
}

impl OutputFormat {
    /// Returns the format that a request demands, if any.
    pub fn read(api: Api, request: &Value) -> Option<Self> {
        if let Some(tool) = tools::forced(api, request) {
            let no_arguments = json!({"type": "object"});
            return Some(Self {
                schema: Some(tool.parameters.cloned().unwrap_or(no_arguments)),
                target: OutputTarget::Tool(tool.name.to_owned()),
            });
        }
        let format = match api {
            Api::ChatCompletions => &request["response_format"],
            Api::Responses => &request["text"]["format"],
            // The second is the name that the field had in its beta.
            Api::Messages => first_given([
                &request["output_config"]["format"],
                &request["output_format"],
            ])?,
            Api::Gemini => return Self::read_gemini(field(request, "generationConfig")),
        };
        let is_json = matches!(format["type"].as_str()?, "json_schema" | "json_object");
        is_json.then(|| Self {
            schema: first_given([&format["json_schema"]["schema"], &format["schema"]]).cloned(),
            target: OutputTarget::Text,
        })
    }

    fn read_gemini(config: &Value) -> Option<Self> {
        let schema = first_given([
            field(config, "responseJsonSchema"),
            field(config, "responseSchema"),
        ]);
        let target = match (field(config, "responseMimeType").as_str(), schema) {
            (Some("text/x.enum"), Some(_)) => OutputTarget::BareText,
            (Some("application/json"), _) | (None, Some(_)) => OutputTarget::Text,
            _ => return None,
        };
        Some(Self {
            schema: schema.cloned(),
            target,
        })
    }

    /// Makes up a value in this format, with `text` in its free strings.
    pub fn example(&self, text: &str) -> Result<Value, NoExample> {
        match &self.schema {
            Some(schema) => example::of(schema, text),
            None => Ok(json!({"text": text})),
        }
    }
}
