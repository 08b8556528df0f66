//! What a tool is. Its description and both its schemas come from its types.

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

use super::brief;
use super::brief::Success;
use super::desk::{Desk, for_a_model};

pub type Object = Map<String, Value>;
type Action = dyn Fn(Value, &Desk, &Interrupt) -> Result<Value, Problem> + Send + Sync;

/// A tool's arguments. Their doc comment is what the model is told of the tool.
pub trait Job: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const TITLE: &str;
    /// It sends no message, so a client need not ask the user first.
    const IS_READ_ONLY: bool = false;
    type Output: Serialize + JsonSchema;

    /// `interrupt` is a cancellation.
    async fn run(self, desk: &Desk, interrupt: &Interrupt) -> Result<Self::Output, Problem>;
}

#[derive(Clone)]
pub struct Tool {
    pub name: String,
    pub title: String,
    pub description: String,
    pub is_read_only: bool,
    pub input: Arc<Object>,
    pub output: Arc<Object>,
    action: Arc<Action>,
}

impl Tool {
    pub fn of<J: Job>() -> Self {
        let tool = Self::new(async |job: J, desk, interrupt| job.run(desk, interrupt).await);
        Self {
            name: J::NAME.to_owned(),
            title: J::TITLE.to_owned(),
            is_read_only: J::IS_READ_ONLY,
            ..tool
        }
    }

    pub fn new<I: DeserializeOwned + JsonSchema, O: Serialize + JsonSchema>(
        run: impl AsyncFn(I, &Desk, &Interrupt) -> Result<O, Problem> + Send + Sync + 'static,
    ) -> Self {
        let mut input = schema_of::<I>(
            SchemaSettings::draft2020_12().with_transform(RecursiveTransform(drop_null)),
        );
        let description = input
            .remove("description")
            .and_then(|text| text.as_str().map(str::to_owned));
        let action = move |arguments: Value, desk: &Desk, interrupt: &Interrupt| {
            let arguments = serde_path_to_error::deserialize(arguments).map_err(|error| {
                Problem::new(
                    format_args!("an argument is wrong: {error}"),
                    "follow the tool's input schema",
                )
            })?;
            Handle::current()
                .block_on(run(arguments, desk, interrupt))
                .map(brief::success)
                .map_err(for_a_model)
        };
        Self {
            name: String::new(),
            title: String::new(),
            description: description.unwrap_or_default().replace('\n', " "),
            is_read_only: false,
            input: Arc::new(input),
            output: Arc::new(schema_of::<Success<O>>(
                SchemaSettings::draft2020_12().for_serialize(),
            )),
            action: Arc::new(action),
        }
    }

    /// Blocks until it is done.
    pub fn run(
        &self,
        arguments: Value,
        desk: &Desk,
        interrupt: &Interrupt,
    ) -> Result<Value, Problem> {
        (self.action)(arguments, desk, interrupt)
    }
}

/// With no `$ref` and no format of Rust's own, which not every client knows.
fn schema_of<T: JsonSchema>(settings: SchemaSettings) -> Object {
    let settings = settings
        .with(|it| it.inline_subschemas = true)
        .with_transform(RestrictFormats::default());
    let mut object = std::mem::take(
        settings
            .into_generator()
            .into_root_schema_for::<T>()
            .ensure_object(),
    );
    object.remove("title");
    object
}

/// Some models' APIs take only one type for an argument. An optional one is simply left out.
fn drop_null(schema: &mut Schema) {
    if let Some(first) = schema.get("type").and_then(|types| types.get(0)).cloned() {
        schema.insert("type".to_owned(), first);
    }
}
