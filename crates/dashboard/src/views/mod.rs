//! The JSON that is sent to the page.
//!
//! `web/` generates its types from these, through `web/api.schema.json`. The schema takes in their
//! doc comments, and `#[schemars(rename)]` gives the name that a type has in the page's code.

mod asked;
mod chaos;
mod chat;
mod clip;
mod compared_side;
mod comparison;
mod event;
mod labels;
mod overview;
mod problem;
mod run;
mod screen;
mod strip;
mod trace;
mod word;

pub(crate) use chaos::ChaosView;
pub(crate) use compared_side::ComparedSide;
pub(crate) use comparison::ComparisonView;
pub(crate) use event::{EventDetail, EventRow};
pub(crate) use overview::{OpenedFile, Overview};
pub(crate) use problem::ProblemView;
pub(crate) use run::RunDetail;
pub(crate) use screen::{ScreenQuery, ScreenView};
pub(crate) use word::{WordQuery, WordSource};

#[cfg(test)]
mod tests {
    use a2alab_client::api::{History, Status};
    use schemars::generate::SchemaSettings;
    use snapbox::data::DataFormat;
    use snapbox::{Data, assert_data_eq};

    use super::*;
    use crate::routes::chats::{ConnectBody, DecisionBody, MessageBody, ResetBody, TokenBody};

    #[test]
    fn the_pages_types_are_current() {
        type Views = (
            Overview,
            OpenedFile,
            RunDetail,
            EventRow,
            EventDetail,
            ScreenView,
            ComparisonView,
            ChaosView,
            WordSource,
        );
        type OfAgents = (a2alab_check::card::CardReport, Status, History);
        type Requests = (
            ConnectBody,
            MessageBody,
            DecisionBody,
            ResetBody,
            TokenBody,
            ScreenQuery,
            WordQuery,
        );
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
