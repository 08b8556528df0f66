use a2alab_capture::{Request, header};
use a2alab_wire::a2a::{Binding, Version};

use crate::rules::prelude::*;

const HEADER: &str = "A2A-Version";

declare_rule! {
    /// A client's `A2A-Version` is missing from a 1.0 call, or names another version than the call is in.
    ///
    /// An agent must read a request with no version as 0.3.
    ///
    /// A 0.3 call needs no header. The version may also be in the query, and may have a patch number.
    id: "request-version",
    level: Severity::Error,
    group: Group::Requests,
    scope: Scope::A2a,
    judges_any_reply: true,
    survives_an_error_page: true,
    effect: "an agent on an official SDK refuses the call",
    fix: "send `A2A-Version: 1.0` with every 1.0 call, and with no other",
    spec: Some(Spec::A2a("A2A 1.0 §3.6.1 and §3.6.2")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn request(&mut self, context: &RequestContext<'_>, findings: &mut Findings) {
        let call = context.call;
        let Some(call) = call else { return };
        let is_v1 = call.protocol.version == Version::V10;
        // `/v1/tasks/…` is a 0.3 route, or a 1.0 one under an endpoint that ends in `/v1`.
        let is_unsure = !is_v1 && call.protocol.binding == Binding::Rest && call.message.is_none();
        let message =
            match stated_version(context.request).map(|text| (text, text.parse::<Version>())) {
                None if is_v1 => format!("a 1.0 call has no {HEADER} header, which means 0.3"),
                Some((text, Err(_))) => {
                    format!("{HEADER} is {}, which is no version of A2A", quoted(text))
                }
                Some((text, Ok(version))) if (version == Version::V10) != is_v1 && !is_unsure => {
                    format!(
                        "{HEADER} is {}, but the call is in {}",
                        quoted(text),
                        call.protocol
                    )
                }
                _ => return,
            };
        findings.report(&RULE, || Draft::new(message));
    }
}

/// Returns the version that the request states, in a header or else in its query.
fn stated_version(request: &Request) -> Option<&str> {
    let version =
        header(&request.headers, HEADER).or_else(|| query_parameter(&request.url, HEADER));
    version.filter(|text| !text.is_empty())
}

fn query_parameter<'a>(url: &'a str, name: &str) -> Option<&'a str> {
    let (_, query) = url.split_once('?')?;
    let mut pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    let (_, value) = pairs.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    Some(value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_missing_or_contradicting_version_is_reported() {
        answer("Hi")
            .relayed(|request| _ = request.headers.pop())
            .fires(&RULE);
        let old = stream_0_3().artifact("a", "Hi").done();
        let finding = old
            .relayed(|request| request.headers.push((HEADER.into(), "1.0".into())))
            .fires(&RULE);
        assert_eq!(
            finding.message,
            "A2A-Version is \"1.0\", but the call is in A2A 0.3 over JSON-RPC"
        );
    }

    #[test]
    fn the_query_will_do_and_0_3_needs_none() {
        let in_query = |request: &mut Request| {
            request.headers.pop();
            request.url += "?A2A-Version=1.0.1";
        };
        answer("Hi").relayed(in_query).passes();
        stream_0_3()
            .artifact("a", "Hi")
            .done()
            .relayed(|_| {})
            .passes();
    }
}
