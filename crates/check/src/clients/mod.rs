//! Predicts what the user of each client ends up with.
//!
//! The official clients frame, validate and assemble a stream each in its own way, so each mirror
//! reads the raw body for itself. `interop/tests/test_mirror.py` holds them to the real SDKs.

mod error;
mod framing;
mod harm;
mod javascript;
mod plain;
mod python;
mod response;
mod screen;
mod sdk_models;
mod validation;

use error::SdkError;
pub use harm::attribute;
pub use response::{Delivery, ReceivedResponse};
use screen::ClientScreen;

use crate::report::ClientView;
/// The largest body that is kept by default, so that findings can say which clients they hurt.
pub const SMALL_BODY: usize = a2alab_wire::MIB;

/// The name of the client that shows nothing until the reply is over.
pub const FINAL_TASK: &str = "final-task";

/// A function that reads a response as one client does, and stops where that client raises.
type Mirror = fn(&ReceivedResponse<'_>, &mut ClientScreen) -> Result<(), SdkError>;

const MIRRORS: [(&str, Mirror); 5] = [
    ("python-0.3", python::version_0_3),
    ("python-1", python::version_1),
    ("javascript", javascript::version_1),
    ("join-everything", plain::join_everything),
    (FINAL_TASK, plain::final_task),
];

/// Returns what each client would show for `response`, and the error that it would raise.
pub fn predict(response: &ReceivedResponse<'_>) -> Vec<ClientView> {
    MIRRORS
        .into_iter()
        .map(|(client, mirror)| run_mirror(client, mirror, response))
        .collect()
}

fn run_mirror(client: &'static str, mirror: Mirror, response: &ReceivedResponse<'_>) -> ClientView {
    let mut screen = ClientScreen::default();
    let result = match response.delivery {
        Delivery::Refused(status) => Err(SdkError::http_status(status)),
        _ => mirror(response, &mut screen),
    };
    let mut view = ClientView {
        client,
        text: screen.into_text(),
        error: None,
        causes: Vec::new(),
    };
    if let Err(error) = result {
        view.error = Some(error.message);
        view.causes = error.causes;
    }
    view
}

#[cfg(test)]
mod tests;
