//! Results that are printed only as text or as JSON with a `version` and a `kind`.

use a2alab_client::api::{Approval, Task};
use schemars::JsonSchema;
use serde::Serialize;

use crate::format::Format;
use crate::json;
use crate::view::View;

/// A result that has a text form and a JSON form. [`Versioned`] makes a document of it.
pub trait Printable: Serialize {
    /// The `kind` of the JSON document, which is also the name of its schema.
    const KIND: &'static str;

    /// Renders the result for the terminal.
    fn text(&self, view: View) -> String;
}

/// A result, with the `version` and `kind` that its JSON begins with.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Versioned<T> {
    /// The version of this document's format: 1.
    version: u32,
    /// The name of this schema.
    kind: &'static str,
    #[serde(flatten)]
    pub body: T,
}

impl<T: Printable> Versioned<T> {
    pub fn new(body: T) -> Self {
        Self::of_kind(T::KIND, body)
    }

    /// Renders the result as JSON, or for any other `format` as text.
    pub fn render(&self, format: Format, view: View) -> String {
        match format {
            Format::Json => json::to_string(self),
            _ => self.body.text(view),
        }
    }
}

impl<T> Versioned<T> {
    /// Wraps a result that does not implement [`Printable`], and so does not name its own kind.
    pub fn of_kind(kind: &'static str, body: T) -> Self {
        Self {
            version: 1,
            kind,
            body,
        }
    }
}

/// The tasks that an agent listed.
#[derive(Debug, Serialize, JsonSchema)]
pub struct TaskList {
    pub tasks: Vec<Task>,
}

/// The tool calls that wait for a decision.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ApprovalList {
    pub approvals: Vec<Approval>,
}

/// What a command that changes something has done.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Done {
    pub message: String,
    /// How many tool calls it concerned, if the server tells.
    pub count: Option<u64>,
}

impl Done {
    pub fn new(message: impl Into<String>, count: Option<u64>) -> Self {
        Self {
            message: message.into(),
            count,
        }
    }
}

#[cfg(test)]
mod tests {
    use a2alab_client::api::{History, HistorySize, Reply, Status};
    use schemars::generate::SchemaSettings;
    use snapbox::data::DataFormat;
    use snapbox::{Data, assert_data_eq};

    use super::*;

    fn assert_is_published<T: Printable + JsonSchema>() {
        let kind = T::KIND;
        let mut schema = SchemaSettings::draft2020_12()
            .for_serialize()
            .into_generator()
            .into_root_schema_for::<Versioned<T>>();
        schema.insert("title".into(), format!("a2alab {kind}").into());
        let path = format!(
            "{}/../../docs/schemas/{kind}.schema.json",
            env!("CARGO_MANIFEST_DIR")
        );
        assert_data_eq!(
            format!("{:#}\n", schema.as_value()),
            Data::read_from(path.as_ref(), Some(DataFormat::Text)).raw()
        );
    }

    #[test]
    fn the_schemas_are_current() {
        assert_is_published::<Status>();
        assert_is_published::<Reply>();
        assert_is_published::<Task>();
        assert_is_published::<TaskList>();
        assert_is_published::<History>();
        assert_is_published::<HistorySize>();
        assert_is_published::<ApprovalList>();
        assert_is_published::<Done>();
    }
}
