use a2alab_capture::{Request, header};
use a2alab_wire::a2a::{Binding, Version};

use crate::rules::prelude::*;

const NAME: &str = "A2A-Version";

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
pub struct Checker;

impl Check for Checker {
    fn request(
        &mut self,
        RequestContext { request, call }: &RequestContext<'_>,
        findings: &mut Findings,
    ) {
        let Some(call) = call else { return };
        let is_new = call.protocol.version == Version::V10;
        // `/v1/tasks/…` is a 0.3 route, or a 1.0 one under an endpoint that ends in `/v1`.
        let is_unsure = !is_new && call.protocol.binding == Binding::Rest && call.message.is_none();
        let message = match stated(request).map(|text| (text, text.parse::<Version>())) {
            None if is_new => format!("a 1.0 call has no {NAME} header, which means 0.3"),
            Some((text, Err(_))) => {
                format!("{NAME} is {}, which is no version of A2A", quoted(text))
            }
            Some((text, Ok(version))) if (version == Version::V10) != is_new && !is_unsure => {
                format!(
                    "{NAME} is {}, but the call is in {}",
                    quoted(text),
                    call.protocol
                )
            }
            _ => return,
        };
        findings.report(&RULE, || Draft::new(message));
    }
}

fn stated(request: &Request) -> Option<&str> {
    let in_query = || {
        let mut pairs = request
            .url
            .split_once('?')?
            .1
            .split('&')
            .filter_map(|pair| pair.split_once('='));
        pairs
            .find(|(name, _)| name.eq_ignore_ascii_case(NAME))
            .map(|(_, value)| value)
    };
    header(&request.headers, NAME)
        .or_else(in_query)
        .filter(|text| !text.is_empty())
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
            .relayed(|request| request.headers.push((NAME.into(), "1.0".into())))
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
