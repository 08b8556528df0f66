//! Defines a tool. Its description and both its schemas are derived from its types.

use std::sync::Arc;

use a2alab_runner::Problem;
use a2alab_runner::signals::Interrupt;
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, RestrictFormats};
use schemars::{JsonSchema, Schema};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::runtime::Handle;

use super::context::{ToolContext, with_mcp_help};
use super::result;
use super::result::ToolSuccess;

pub type JsonObject = Map<String, Value>;
type Handler = dyn Fn(Value, &ToolContext, &Interrupt) -> Result<Value, Problem> + Send + Sync;

/// A built-in tool, implemented on the type of its arguments. That type's doc comment is the
/// description that the LLM reads.
pub trait ToolDefinition: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const TITLE: &str;
    /// Whether the tool sends no message, so that a client need not ask the user first.
    const IS_READ_ONLY: bool = false;
    type Output: Serialize + JsonSchema;

    /// Runs the tool. `interrupt` is raised if the client cancels the call.
    async fn run(
        self,
        context: &ToolContext,
        interrupt: &Interrupt,
    ) -> Result<Self::Output, Problem>;
}

/// A tool with its types erased, so that the server can list it and call it with JSON.
#[derive(Clone)]
pub struct McpTool {
    pub name: String,
    pub title: String,
    pub description: String,
    pub is_read_only: bool,
    pub input: Arc<JsonObject>,
    pub output: Arc<JsonObject>,
    handler: Arc<Handler>,
}

impl McpTool {
    /// The tool for a [`ToolDefinition`].
    pub fn of<T: ToolDefinition>() -> Self {
        let tool = Self::new(async |arguments: T, context, interrupt| {
            arguments.run(context, interrupt).await
        });
        Self {
            name: T::NAME.to_owned(),
            title: T::TITLE.to_owned(),
            is_read_only: T::IS_READ_ONLY,
            ..tool
        }
    }

    /// A tool that calls `run`. The caller gives it a name and a title.
    pub fn new<I: DeserializeOwned + JsonSchema, O: Serialize + JsonSchema>(
        run: impl AsyncFn(I, &ToolContext, &Interrupt) -> Result<O, Problem> + Send + Sync + 'static,
    ) -> Self {
        let mut input = schema_of::<I>(
            SchemaSettings::draft2020_12().with_transform(RecursiveTransform(drop_null)),
        );
        let description = input
            .remove("description")
            .and_then(|text| text.as_str().map(str::to_owned));
        let handler = move |arguments: Value, context: &ToolContext, interrupt: &Interrupt| {
            let arguments = serde_path_to_error::deserialize(arguments).map_err(|error| {
                Problem::new(
                    format_args!("an argument is wrong: {error}"),
                    "follow the tool's input schema",
                )
            })?;
            Handle::current()
                .block_on(run(arguments, context, interrupt))
                .map(result::success)
                .map_err(with_mcp_help)
        };
        Self {
            name: String::new(),
            title: String::new(),
            description: description.unwrap_or_default().replace('\n', " "),
            is_read_only: false,
            input: Arc::new(input),
            output: Arc::new(schema_of::<ToolSuccess<O>>(
                SchemaSettings::draft2020_12().for_serialize(),
            )),
            handler: Arc::new(handler),
        }
    }

    /// Runs the tool, and blocks until it is done.
    pub fn run(
        &self,
        arguments: Value,
        context: &ToolContext,
        interrupt: &Interrupt,
    ) -> Result<Value, Problem> {
        (self.handler)(arguments, context, interrupt)
    }
}

/// The JSON Schema of `T`, with no `$ref` and no Rust-specific format, which not every client
/// knows.
fn schema_of<T: JsonSchema>(settings: SchemaSettings) -> JsonObject {
    let settings = settings
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(RestrictFormats::default());
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    let mut object = std::mem::take(schema.ensure_object());
    object.remove("title");
    object
}

/// Removes `null` from an optional argument's types, since some models' APIs take only one type.
/// Such an argument is simply left out.
fn drop_null(schema: &mut Schema) {
    if let Some(first) = schema.get("type").and_then(|types| types.get(0)).cloned() {
        schema.insert("type".to_owned(), first);
    }
}
