//! Protocols that have no reader. Naming one spares its user a list of false A2A faults.

use super::reply::word;
use crate::json::Json;

/// The name of the protocol that a response's first event is in, if it is one of these.
pub fn name_of(event: Json<'_>) -> Option<&'static str> {
    (word(event, "type") == "RUN_STARTED").then_some("AG-UI")
}
