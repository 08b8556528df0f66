//! Checks that a client that follows a card's addresses would reach the agent, and safely.

use a2alab_wire::a2a::A2aVariant;
use a2alab_wire::a2a::card::Interface;
use a2alab_wire::url_host::{is_local, is_public, is_wildcard};
use url::Url;

use super::finding::CardFinding;
use crate::rules::cards;
use crate::text::{quoted, quoted_at_length};

const STANDARD_BINDINGS: [&str; 3] = ["JSONRPC", "HTTP+JSON", "GRPC"];

/// Checks each address, and gives one finding for each rule. `served_from` is `None` for a file.
pub fn check(interfaces: &[Interface], served_from: Option<&Url>) -> Vec<CardFinding> {
    let mut findings: Vec<CardFinding> = Vec::new();
    for interface in interfaces {
        for finding in check_interface(interface, served_from) {
            let earlier = findings
                .iter_mut()
                .find(|earlier| earlier.rule == finding.rule);
            match earlier {
                Some(earlier) => earlier.count += 1,
                None => findings.push(finding),
            }
        }
    }
    findings
}

fn check_interface(interface: &Interface, served_from: Option<&Url>) -> Vec<CardFinding> {
    let field = &interface.field;
    let shown = quoted_at_length(&interface.url);
    let is_grpc = interface.binding.eq_ignore_ascii_case("grpc");
    let http_url = Url::parse(&interface.url)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut findings = Vec::new();
    // A custom binding is named by a URI.
    let is_custom = interface.binding.contains(':');
    if !STANDARD_BINDINGS.contains(&interface.binding.as_str()) && !is_custom {
        findings.push(cards::unknown_binding::RULE.at(
            field.strip_suffix(".url").unwrap_or("preferredTransport"),
            format!(
                "{} is not the name of a binding, so clients may skip this address",
                quoted(&interface.binding)
            ),
            "write exactly \"JSONRPC\", \"HTTP+JSON\" or \"GRPC\", or a URI for a binding of your own",
        ));
    }
    if is_grpc && field == "url" && http_url.is_some() {
        findings.push(cards::grpc_over_http::RULE.at(
            "preferredTransport",
            format!("the card prefers gRPC, but its address is the HTTP URL {shown}"),
            "if the agent speaks JSON-RPC there, write \"JSONRPC\"; a gRPC address is host:port",
        ));
    }
    // Other bindings have addresses of their own form.
    if http_url.is_none()
        && interface
            .protocol
            .is_some_and(|variant| variant != A2aVariant::GRPC)
    {
        findings.push(cards::bad_url::RULE.at(
            field,
            format!("{shown} is not an absolute HTTP URL"),
            "give the whole URL at which clients reach the agent",
        ));
    }
    let Some(url) = http_url else { return findings };
    // Through a forwarded port, the card is local and its address is still the wrong one.
    let is_served_elsewhere = served_from.is_some_and(|origin| {
        !is_local(origin)
            || (!is_grpc && origin.port_or_known_default() != url.port_or_known_default())
    });
    if is_wildcard(&url) || (is_local(&url) && is_served_elsewhere) {
        findings.push(cards::bind_address::RULE.at(
            field,
            format!("{shown} is where the agent binds, not where clients reach it"),
            "put the agent's outside URL in the card, apart from the address that it listens on",
        ));
    }
    if url.scheme() == "http" && is_public(&url) {
        findings.push(cards::plain_http::RULE.at(
            field,
            format!("{shown} is a public address without TLS"),
            "use https: over plain HTTP, messages and credentials can be read on the way",
        ));
    }
    findings
}
