//! The parts that content is made of: text, data and files.

use std::borrow::Cow;

use crate::json::{Json, Span};

/// A value, and where it stands in its event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

pub type Text<'a> = Spanned<Cow<'a, str>>;

/// One part of a message or an artifact.
#[derive(Debug)]
pub struct Part<'a> {
    pub body: Body<'a>,
    pub span: Span,
    pub metadata: Option<Json<'a>>,
}

impl<'a> Part<'a> {
    /// A text part with no metadata, which was read from `json`.
    pub fn of_text(text: Cow<'a, str>, json: Json<'a>) -> Self {
        Self {
            body: Body::Text(text),
            span: json.span(),
            metadata: None,
        }
    }

    /// A data part with no metadata.
    pub fn of_data(json: Json<'a>) -> Self {
        Self {
            body: Body::Data(json),
            span: json.span(),
            metadata: None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.body {
            Body::Text(text) => Some(text),
            _ => None,
        }
    }
}

/// What a part holds.
#[derive(Debug)]
pub enum Body<'a> {
    Text(Cow<'a, str>),
    Data(Json<'a>),
    File(File<'a>),
}

/// The object that holds a file's name and content. Bytes are decoded only when they are wanted.
#[derive(Clone, Copy, Debug)]
pub struct File<'a>(pub(crate) Json<'a>);

impl<'a> File<'a> {
    pub fn json(self) -> Json<'a> {
        self.0
    }

    pub fn name(self) -> Option<Cow<'a, str>> {
        self.0
            .get("filename")
            .or(self.0.get("name"))
            .map(Json::to_text)
            .filter(|name| !name.is_empty())
    }
}
