use a2alab_capture::media_type;

use crate::rules::prelude::*;

declare_rule! {
    /// A client sends its call under another media type than JSON.
    ///
    /// `curl -d` and `fetch` do so unless they are told otherwise.
    ///
    /// `application/json` and `application/a2a+json` are fine, with any parameters. A call with no body
    /// needs no media type.
    id: "request-content-type",
    level: Severity::Warning,
    group: Group::Requests,
    scope: Scope::A2a,
    judges_any_reply: true,
    survives_an_error_page: true,
    effect: "some agents, such as those on Express, do not read the body and refuse the call",
    fix: "send `Content-Type: application/json`",
    spec: Some(Spec::A2a("A2A 1.0 §9.1 and §11.1")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn request(&mut self, context: &RequestContext<'_>, findings: &mut Findings) {
        let request = context.request;
        if context.call.is_none() || request.body.is_empty() {
            return;
        }
        let message = match media_type(&request.headers).as_deref() {
            Some("application/json" | "application/a2a+json") => return,
            Some(other) => format!("the call is sent as {}", shortened(other, 60)),
            None => "the call has no Content-Type".to_owned(),
        };
        findings.report(&RULE, || Draft::new(message));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    fn sent_as(media_type: &str) -> Stream {
        answer("Hi").relayed(|request| request.headers[0].1 = media_type.into())
    }

    #[test]
    fn the_default_of_fetch_is_reported() {
        assert_eq!(
            sent_as("text/plain;charset=UTF-8").fires(&RULE).message,
            "the call is sent as text/plain"
        );
    }

    #[test]
    fn the_a2a_media_type_is_fine() {
        sent_as("Application/A2A+JSON; charset=utf-8").passes();
    }
}
