//! What the page is sent. `web/` generates its types from these, through `web/api.schema.json`.

mod comparison;
mod event;
mod overview;
mod run;
mod screen;
mod strip;

use std::time::Duration;

use a2alab_check::count_of;
pub use comparison::ComparisonView;
pub use event::{EventDetail, EventRow};
pub use overview::{Opened, Overview, Trouble};
pub use run::RunDetail;
pub use screen::{Moment, Screen};

/// More text than this in one place makes a page slow.
const LONGEST_TEXT: usize = 32 * 1024;

pub fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e3
}

fn clipped(text: &str) -> String {
    clipped_to(LONGEST_TEXT, text)
}

/// The start of `text`, and how much is left out.
fn clipped_to(bytes: usize, text: &str) -> String {
    match text.split_at(text.floor_char_boundary(bytes)) {
        (whole, "") => whole.to_owned(),
        (start, rest) => format!("{start}\n… and {} more", count_of(rest.len(), "byte")),
    }
}

#[cfg(test)]
mod tests {
    use a2alab_client::api::{History, Status};
    use schemars::generate::SchemaSettings;
    use snapbox::data::DataFormat;
    use snapbox::{Data, assert_data_eq};

    use super::*;
    use crate::routes::{Connection, Decision, Outgoing, Reset};

    #[test]
    fn the_pages_types_are_current() {
        type Views = (
            Overview,
            Opened,
            RunDetail,
            EventRow,
            EventDetail,
            Screen,
            ComparisonView,
        );
        type OfAgents = (a2alab_check::card::CardReport, Status, History);
        type Requests = (Connection, Outgoing, Decision, Reset, Moment);
        let mut generator = SchemaSettings::draft07().for_serialize().into_generator();
        generator.subschema_for::<(Views, OfAgents, Requests)>();
        let schema = serde_json::json!({"definitions": generator.take_definitions(true)});
        let path =
            std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../web/api.schema.json");
        assert_data_eq!(
            format!("{schema:#}\n"),
            Data::read_from(&path, Some(DataFormat::Text)).raw()
        );
    }
}
