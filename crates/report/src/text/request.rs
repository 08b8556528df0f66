//! Renders what a model or a tool server was asked.

use a2alab_check::safe;
use a2alab_wire::protocols::Asked;

use super::quote::write_quote;
use crate::facts;
use crate::macros::put;
use crate::style::{BOLD, DIM};
use crate::view::View;

/// Writes a line that sums up the request. A verbose view gets each message too.
pub(super) fn write_request(asked: &Asked, view: View, out: &mut String) {
    let summary = safe::start(
        &facts::request_summary(asked),
        view.width() - "Request  ".len(),
    );
    put!(out, "\n{BOLD}Request{BOLD:#}  {DIM}{summary}{DIM:#}");
    if !view.verbose {
        return;
    }
    let mut write = |title: &str, text: &str| {
        if !text.is_empty() {
            put!(out, "  {DIM}{}{DIM:#}", safe::line(title));
            write_quote(text, view, out);
        }
    };
    write("tools", &asked.tools.join(", "));
    write("system", asked.system.as_deref().unwrap_or_default());
    for message in &asked.messages {
        write(&facts::message_title(message), &message.text);
        for call in &message.tool_calls {
            write(
                &format!("call of {}", call.name),
                &call.arguments.to_string(),
            );
        }
    }
}
