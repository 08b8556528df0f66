//! A load result, and a comparison of two, in each format.

use a2alab_load::{LoadComparison, LoadResult};

use super::sheet::Sheet;
use super::{Document, Format, View, html, json, junit, markdown, sheet, text};

pub struct ComparedLoads {
    pub comparison: LoadComparison,
    pub results: [LoadResult; 2],
}

impl Document for LoadResult {
    fn render(&self, format: Format, view: View) -> String {
        if format == Format::Json {
            json::to_string(self)
        } else {
            laid_out(&sheet::of_load(self), format, view)
        }
    }
}

impl Document for ComparedLoads {
    fn render(&self, format: Format, view: View) -> String {
        match format {
            Format::Json => json::to_string(&self.comparison),
            _ => laid_out(
                &sheet::of_compared_loads(&self.comparison, &self.results),
                format,
                view,
            ),
        }
    }
}

fn laid_out(sheet: &Sheet<'_>, format: Format, view: View) -> String {
    match format {
        Format::Markdown => markdown::render(sheet),
        Format::Html => html::render(sheet),
        Format::Junit => junit::of_sheet(sheet),
        _ => text::bare_sheet(sheet, view),
    }
}
