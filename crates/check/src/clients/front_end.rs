//! Predicts what a page shows, in a protocol whose reader knows where its official clients throw.

use std::borrow::Cow;

use a2alab_wire::event::{DefectKind, Delta, Target};
use a2alab_wire::frames::Carrier;
use a2alab_wire::json::Parser;
use a2alab_wire::protocols::{Framing, JsonEvent, OfficialClient, ProtocolId, Reading};

use super::error::SdkError;
use super::framing::{self, Language};
use super::response::ReceivedResponse;
use super::screen::{ClientScreen, ScreenUpdate};
use crate::report::ClientView;
use crate::rules::lifecycle::{event_order, task_failed};
use crate::rules::protocol::schema;
use crate::text::shortened;

const MAX_ERROR_LENGTH: usize = 200;

/// Returns what each official client shows of `response`. `request` is the body that was sent.
pub fn predict(
    protocol: ProtocolId,
    request: &str,
    response: &ReceivedResponse<'_>,
) -> Vec<ClientView> {
    let view = |client: &'static OfficialClient| {
        let mut screen = ClientScreen::default();
        let error = read(protocol, client, request, response, &mut screen).err();
        let (error, causes) = error.map(|error| (error.message, error.causes)).unzip();
        ClientView {
            client: client.name,
            text: screen.artifacts_text(),
            error,
            hides_question: false,
            causes: causes.unwrap_or_default(),
            baseline: None,
        }
    };
    protocol.official_clients().iter().map(view).collect()
}

fn read(
    protocol: ProtocolId,
    client: &OfficialClient,
    request: &str,
    response: &ReceivedResponse<'_>,
    screen: &mut ClientScreen,
) -> Result<(), SdkError> {
    response.check_status()?;
    let mut reader = protocol.reader();
    reader.expect(request, None);
    let mut parser = Parser::default();
    for data in frames(response, protocol.framing()) {
        let Ok(document) = framing::parse(&mut parser, &data, Language::Browser) else {
            let marker = reader.read_marker(&data).ok_or_else(|| not_json(client))?;
            show(&marker, client, screen)?;
            continue;
        };
        let event = JsonEvent {
            root: document.root(),
            carrier: Carrier::Sse,
            sse_name: b"",
            ends_in_cr: false,
        };
        let reading = reader.read(&event);
        let reading = reading.ok_or_else(|| SdkError::invalid("it is of another protocol"))?;
        show(&reading, client, screen)?;
    }
    response.read_to_end()
}

fn frames<'a>(
    response: &ReceivedResponse<'a>,
    framing: Framing,
) -> Box<dyn Iterator<Item = Cow<'a, str>> + 'a> {
    if framing == Framing::SseWithLineFeeds {
        return Box::new(framing::between_blank_lines(
            response.body,
            !response.was_cut,
        ));
    }
    Box::new(framing::sse_frames(response.body, Language::Browser).map(|frame| frame.data))
}

fn not_json(client: &OfficialClient) -> SdkError {
    let mut error = SdkError::not_json();
    error.message = throws(client.parse_error);
    // Line ends that the client cannot read are reported under this rule.
    error.causes.push(&schema::RULE);
    error
}

fn throws(error: &str) -> String {
    format!("it throws \"{}\"", shortened(error, MAX_ERROR_LENGTH))
}

/// Adds an event's text to the screen, unless the client throws at it.
fn show(
    reading: &Reading<'_>,
    client: &OfficialClient,
    screen: &mut ClientScreen,
) -> Result<(), SdkError> {
    let mut thrown = reading.thrown.iter();
    if let Some(thrown) = thrown.find(|thrown| thrown.clients.contains(client)) {
        let cause = match reading.defects.first().map(|defect| defect.kind) {
            Some(DefectKind::Schema) => &schema::RULE,
            Some(_) => &event_order::RULE,
            None => &task_failed::RULE,
        };
        return Err(SdkError::new(&[cause], throws(&thrown.error)));
    }
    for delta in &reading.deltas {
        if let Delta::Content(content) = delta
            && let Target::Block(block) = &content.target
        {
            screen.apply(ScreenUpdate::Chunk {
                id: block.id.to_string(),
                text: content.text(),
                append: block.appends,
            });
        }
    }
    Ok(())
}
