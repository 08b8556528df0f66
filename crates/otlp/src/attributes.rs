//! Collects the attributes of a span or an event. Every text is masked, and cut to a limit.

use a2alab_capture::mask::Mask;
use a2alab_check::masked;
use a2alab_check::report::Millis;

use crate::proto::{AnyValue, ArrayValue, KeyValue, Value};

/// The most bytes of a text that is not a prompt or an answer.
const MAX_TEXT_SIZE: usize = 1024;

/// A list of attributes. One whose value is not known is left out.
pub struct Attributes<'a> {
    mask: &'a Mask,
    pub list: Vec<KeyValue>,
}

impl<'a> Attributes<'a> {
    pub fn new(mask: &'a Mask) -> Self {
        Self {
            mask,
            list: Vec::new(),
        }
    }

    /// Masks `text`, and cuts it to the length of an attribute.
    pub fn short(&self, text: &str) -> String {
        self.cut(text, MAX_TEXT_SIZE)
    }

    /// Masks `text` before it is cut, since half of a secret would not be known as one.
    pub fn cut(&self, text: &str, size: usize) -> String {
        let text = masked(&self.mask.text(text));
        if text.len() <= size {
            return text;
        }
        format!("{}…", &text[..text.floor_char_boundary(size)])
    }

    /// Adds a value as it is.
    pub fn add(&mut self, key: &str, value: Value) {
        self.list.push(KeyValue::new(key, value));
    }

    pub fn text<'t>(&mut self, key: &str, text: impl Into<Option<&'t str>>) {
        if let Some(text) = text.into() {
            self.add(key, Value::Text(self.short(text)));
        }
    }

    pub fn texts<'t>(&mut self, key: &str, texts: impl IntoIterator<Item = &'t str>) {
        let item = |text: &str| AnyValue {
            value: Some(Value::Text(self.short(text))),
        };
        let values: Vec<_> = texts.into_iter().map(item).collect();
        if !values.is_empty() {
            self.add(key, Value::Array(ArrayValue { values }));
        }
    }

    pub fn integer(&mut self, key: &str, number: Option<impl TryInto<i64>>) {
        if let Some(number) = number.and_then(|number| number.try_into().ok()) {
            self.add(key, Value::Integer(number));
        }
    }

    pub fn seconds(&mut self, key: &str, time: Option<Millis>) {
        if let Some(time) = time {
            self.add(key, Value::Double(time.0.as_secs_f64()));
        }
    }
}
