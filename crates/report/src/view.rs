//! The width and the level of detail of text output.

/// Says how wide text output may be, and how much it shows.
#[derive(Clone, Copy, Debug)]
pub struct View {
    /// The terminal's width. Without a terminal it is `None`, and prose is left unwrapped so that
    /// it can be searched.
    pub columns: Option<usize>,
    pub verbose: bool,
}

impl View {
    /// Returns the width that tables and previews must fit.
    pub fn width(self) -> usize {
        self.columns.unwrap_or(120).min(160)
    }

    /// Breaks `text` into lines that fit beside `indent` columns.
    pub fn wrap(self, text: &str, indent: usize) -> Vec<String> {
        if self.columns.is_none() {
            return text.split('\n').map(Into::into).collect();
        }
        let width = self.width().saturating_sub(indent + 1).max(20);
        textwrap::wrap(text, width)
            .into_iter()
            .map(Into::into)
            .collect()
    }

    /// Wraps `text`, and indents every line but the first by `indent` columns.
    pub(crate) fn hanging(self, text: &str, indent: usize) -> String {
        self.wrap(text, indent).join(&format!("\n{:indent$}", ""))
    }
}
