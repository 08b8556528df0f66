//! The tools that a request offers, and the one that it forces the model to call.

use serde_json::Value;

use crate::api::Api;
use crate::json::{field, first_given, items, one_or_many};

/// A tool that a request offers.
pub(crate) struct OfferedTool<'a> {
    pub name: &'a str,
    /// The schema of its arguments.
    pub parameters: Option<&'a Value>,
}

pub(crate) fn offered(api: Api, request: &Value) -> Vec<OfferedTool<'_>> {
    if api == Api::Gemini {
        return one_or_many(&request["tools"])
            .flat_map(gemini_tools)
            .collect();
    }
    items(&request["tools"]).filter_map(declared).collect()
}

/// Returns the tool that the model must call, if the request leaves it only one.
pub(crate) fn forced(api: Api, request: &Value) -> Option<OfferedTool<'_>> {
    let allowed = match api {
        Api::Gemini => gemini_choice(request)?,
        _ => choice(&request["tool_choice"])?,
    };
    let mut tools = offered(api, request).into_iter();
    match allowed[..] {
        [name] => tools.find(|tool| tool.name == name),
        [] if tools.len() == 1 => tools.next(),
        _ => None,
    }
}

/// If a call is required, returns the names that it may have. An empty list allows any.
fn choice(choice: &Value) -> Option<Vec<&str>> {
    match choice.as_str().or(choice["type"].as_str())? {
        "required" | "any" => Some(Vec::new()),
        "function" | "tool" => Some(vec![declared(choice)?.name]),
        "allowed_tools" => {
            let allowed = choice.get("allowed_tools").unwrap_or(choice);
            let tools = items(&allowed["tools"]).filter_map(declared);
            (allowed["mode"] == "required").then(|| tools.map(|tool| tool.name).collect())
        }
        _ => None,
    }
}

fn gemini_choice(request: &Value) -> Option<Vec<&str>> {
    let config = field(field(request, "toolConfig"), "functionCallingConfig");
    let names = items(field(config, "allowedFunctionNames")).filter_map(Value::as_str);
    let is_required = config["mode"].as_str()?.eq_ignore_ascii_case("any");
    is_required.then(|| names.collect())
}

/// Reads a tool's declaration. A vendor's own tool, such as `web_search`, may have only a type.
fn declared(tool: &Value) -> Option<OfferedTool<'_>> {
    let names = [
        &tool["function"]["name"],
        &tool["custom"]["name"],
        &tool["name"],
        &tool["type"],
    ];
    Some(OfferedTool {
        name: names.into_iter().find_map(Value::as_str)?,
        parameters: first_given([
            &tool["function"]["parameters"],
            &tool["parameters"],
            &tool["input_schema"],
            field(tool, "parametersJsonSchema"),
        ]),
    })
}

/// Reads one entry of Gemini's `tools`. Google's own tools, such as `googleSearch`, are its keys.
fn gemini_tools(entry: &Value) -> Vec<OfferedTool<'_>> {
    let mut tools = Vec::new();
    for (name, value) in entry.as_object().into_iter().flatten() {
        match name.as_str() {
            "functionDeclarations" | "function_declarations" => {
                tools.extend(one_or_many(value).filter_map(declared));
            }
            _ if value.is_null() => {}
            name => tools.push(OfferedTool {
                name,
                parameters: None,
            }),
        }
    }
    tools
}
