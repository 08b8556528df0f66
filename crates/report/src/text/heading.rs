//! Renders the lines that introduce an agent and a message to it.

use a2alab_check::{masked, safe};
use a2alab_client::Connection;

use crate::style::{ACCENT, BOLD, DIM};
use crate::view::View;

/// Renders an agent's name, URL and protocol on one line.
pub fn agent_heading(agent: &Connection) -> String {
    let name = match agent.card.as_ref().and_then(|card| card.name()) {
        Some(name) => format!("{BOLD}{}{BOLD:#}  ", safe::start(name, 60)),
        None => String::new(),
    };
    let url = safe::line(&agent.url());
    let mode = if agent.streams() {
        ""
    } else {
        ", blocking send"
    };
    format!("{name}{url}  {DIM}{}{mode}{DIM:#}\n", agent.wire_protocol())
}

/// Renders the start of the user's message, between blank lines.
pub fn message_heading(message: &str, view: View) -> String {
    let message = safe::start(&masked(message), view.width() - 3);
    format!("\n{ACCENT}>{ACCENT:#} {BOLD}{message}{BOLD:#}\n\n")
}
