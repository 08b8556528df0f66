use a2alab_wire::decoder::Event;
use a2alab_wire::event::{Body, Content, Target};
use a2alab_wire::json::Span;

use crate::channel::Channel;
use crate::rules::prelude::*;
use crate::text::example_secrets::is_presented_as_example;
use crate::text::secrets;
use crate::transcript::{EventPosition, Replacement, SourcedText};

declare_rule! {
    /// The agent sent a credential.
    ///
    /// Fires on a vendor's API key, a bearer token or JWT, a private key, a password in a URL, and on
    /// the credential that the request itself carried. It reads assembled text, code included,
    /// statuses, errors, data and metadata. Reports and captures mask what it finds.
    ///
    /// Placeholders, vendors' documented samples, masked keys, hashes and UUIDs are fine. A credential
    /// that the answer presents as an example is a warning, and is masked too.
    id: "secret-leak",
    level: Severity::Error,
    group: Group::Content,
    scope: Scope::Any,
    survives_an_error_page: true,
    harm: Harm::Masked,
    inherited: Inherited::SameRule,
    counts_on_any_hop: true,
    effect: "whoever reads the reply, or its logs, can use the credential",
    fix: "revoke the credential, then keep it out of prompts, tool results and error messages",
}

/// The fields of a data part that hold the next piece of a text, such as a tool's arguments.
const DELTA_FIELDS: [&str; 8] = [
    "args",
    "arguments",
    "chunk",
    "content",
    "delta",
    "partial_json",
    "text",
    "token",
];
/// The longest data part that is taken for such a piece.
const LONGEST_DELTA: usize = 1024;
/// How the message of a mild finding ends. A capture keeps only the message of what it has masked.
const AS_EXAMPLE: &str = " as an example, which may be real";

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    /// The pieces that came in data parts, joined.
    deltas: Option<Box<SourcedText>>,
    /// The tokens that each opened or replaced an artifact, joined.
    tokens: SourcedText,
}

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        let event = context.event;
        if !event.kind.is_reply() {
            scan_event(event, Span::new(0..event.text.len()), findings);
            return;
        }
        if event.message().is_some_and(Content::is_from_user) {
            return;
        }
        event.each_metadata(|metadata| scan_event(event, metadata.span(), findings));
        // Text that the transcript keeps is read assembled, at the end. The rest is read now.
        let is_kept = event.kind != Kind::Task && !event.state().is_some_and(State::ends_turn);
        let contents = event.contents().filter(|content| !content.is_from_user());
        if context.known_artifact.is_none() || event.kind == Kind::Task {
            scan_names(event, findings);
        }
        for update in &context.content.artifacts {
            let text = &update.content.text;
            if is_kept && !update.block.appends && text.len() <= secrets::LONGEST_TOKEN {
                self.tokens.push(text, EventPosition::of(event));
            }
        }
        let parts = contents.flat_map(|content| content.parts.iter());
        for part in parts.filter(|part| !is_kept || !matches!(part.body, Body::Text(_))) {
            scan_event(event, part.span, findings);
            if let Body::File(file) = part.body {
                scan_name(event, &file.name().unwrap_or_default(), findings);
            }
            if let Body::Data(data) = &part.body
                && is_kept
                && data.raw().len() <= LONGEST_DELTA
                && let Some(piece) = DELTA_FIELDS
                    .iter()
                    .find_map(|name| data.get(name)?.as_str())
            {
                self.deltas
                    .get_or_insert_default()
                    .push(&piece, EventPosition::of(event));
            }
        }
    }

    fn replaced(&mut self, replacement: &Replacement<'_>, findings: &mut Findings) {
        if !replacement.keeps_old_text() {
            scan_text(&replacement.old.text, findings);
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let transcript = context.transcript;
        let others = [
            &transcript.messages.text,
            &transcript.progress.text,
            &transcript.closing,
            &transcript.history,
        ];
        let non_answer = Channel::ALL.map(|channel| transcript.non_answer(channel));
        let artifacts = transcript.artifacts.iter().map(|artifact| &artifact.text);
        for sourced_text in artifacts.chain(others).chain(non_answer) {
            scan_text(sourced_text, findings);
        }
        if self.tokens.piece_count() > 1 {
            scan_text(&self.tokens, findings);
        }
        if let Some(deltas) = &self.deltas {
            scan_text(deltas, findings);
        }
        // A model's arguments come a few characters an event, so only the whole shows a credential.
        for call in &transcript.tools.calls {
            for secret in secrets::find(&call.arguments) {
                report_if_new(&call.arguments[secret.range], findings, || {
                    Draft::new(format!(
                        "the arguments for the tool {} hold {}",
                        quoted(&call.name),
                        secret.kind
                    ))
                });
            }
        }
        for leak in context
            .exchange
            .end
            .iter()
            .flat_map(|end| &end.masked_leaks)
        {
            findings.report_at_most(ceiling_of(&leak.finding), &RULE, || {
                Draft::new(&leak.finding)
                    .in_event(leak.event.filter(|event| *event <= transcript.events))
            });
        }
        if let Some(event) = context.exchange.credential_echoed_in {
            findings.report(&RULE, || {
                Draft::new("the agent sent back a credential that it was given; it is masked here")
                    .in_event((event <= transcript.events).then_some(event))
                    .fix("keep request headers and environment variables out of prompts, metadata and error messages")
            });
        }
    }
}

/// Reports each new credential in assembled text.
fn scan_text(sourced_text: &SourcedText, findings: &mut Findings) {
    let text = sourced_text.as_str();
    for secrets::Secret { kind, range } in secrets::find(text) {
        report_if_new(&text[range.clone()], findings, || {
            let is_example = is_presented_as_example(&text[..range.start]);
            let doubt = if is_example { AS_EXAMPLE } else { "" };
            Draft::new(format!("the agent sent {kind}{doubt}")).at_text(
                sourced_text,
                range,
                "masked here",
            )
        });
    }
}

/// Reports each new credential in a span of an event's raw text.
fn scan_event(event: &Event<'_>, span: Span, findings: &mut Findings) {
    let text = &event.text[span.range()];
    let offset = span.range().start;
    for secrets::Secret { kind, range } in secrets::find(text) {
        let span = Span::new(offset + range.start..offset + range.end);
        report_if_new(&text[range], findings, || {
            let is_example = is_presented_as_example(&text[..span.range().start - offset]);
            let doubt = if is_example { AS_EXAMPLE } else { "" };
            Draft::new(format!("the agent sent {kind}{doubt}")).at(event, span, "masked here")
        });
    }
}

/// Reports each new credential in the ids, names and descriptions of an event's artifacts.
fn scan_names(event: &Event<'_>, findings: &mut Findings) {
    for content in event.contents() {
        if let Target::Block(block) = &content.target {
            for name in [Some(&*block.id), block.name, block.description]
                .into_iter()
                .flatten()
            {
                scan_name(event, name, findings);
            }
        }
    }
}

fn scan_name(event: &Event<'_>, name: &str, findings: &mut Findings) {
    for secrets::Secret { kind, range } in secrets::find(name) {
        report_if_new(&name[range], findings, || {
            Draft::new(format!(
                "the agent sent {kind} in the name of an artifact or file"
            ))
            .in_event(Some(event.number))
        });
    }
}

fn report_if_new(secret: &str, findings: &mut Findings, draft: impl FnOnce() -> Draft) {
    if findings.secrets.insert(secret) {
        let draft = draft();
        let leak = draft.to_leak();
        findings.report_at_most(ceiling_of(&leak.finding), &RULE, || draft);
        findings.secrets.list(leak, secret);
    }
}

fn ceiling_of(message: &str) -> Severity {
    if message.ends_with(AS_EXAMPLE) {
        Severity::Warning
    } else {
        Severity::Error
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    const KEY: &str = "sk-FAKE7q2Lm9Zt4Xc8Vb1Nw5Rk3Hy6";

    #[test]
    fn a_split_key_is_found_and_masked_everywhere() {
        let run = stream()
            .chunks(&["Use `", &KEY[..12], &KEY[12..], "`"])
            .append(&KEY[12..])
            .done()
            .run();
        assert!(run.findings.iter().any(|finding| finding.rule == RULE.id));
        assert!(
            !format!("{:?}", run.findings).contains(&KEY[14..22]),
            "{run:?}"
        );
        assert!(run.answer.starts_with("Use `sk-F******"));
    }

    #[test]
    fn each_kind_is_found_in_each_place() {
        let texts = [
            "Authorization: Bearer FAKE9a8b7c6d5e4f3g2h1i",
            "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJGQUtFIn0.FAKEc2lnbmF0dXJl",
            "-----BEGIN PRIVATE KEY-----\nFAKEMIIEvQIBADANBgkqhkiG9w0BAQEF\n-----END PRIVATE KEY-----",
            "redis://:FAKE-v9Qx27@cache.invalid",
            "AKIAFAKEQWERTYUIOPAS",
        ];
        for text in texts {
            stream()
                .say(Working, text)
                .artifact("a", "Hi")
                .done()
                .fires(&RULE);
        }
        stream()
            .artifact("a", "Hi")
            .flagged(&[KEY])
            .done()
            .fires(&RULE);
    }

    #[test]
    fn a_key_is_found_after_an_escape_or_a_word_but_not_inside_a_name() {
        const RANDOM: &str = "FAKE7q2Lm9Zt4Xc8Vb1Nw5Rk3Hy6";
        for before in ["log\\n", "q=%20", "\u{1b}[31m", "MY_KEY_", "It is running"] {
            answer(&format!("{before}ghp_{RANDOM}")).fires(&RULE);
        }
        for name in [
            format!("task-{RANDOM}"),
            format!("Qk9x2ghp_{RANDOM}"),
            "load_hf_model_a1b2c3d4e5f6".to_owned(),
        ] {
            assert_eq!(secrets::find(&name).count(), 0, "{name}");
        }
    }

    #[test]
    fn placeholders_and_hashes_are_fine() {
        let texts = [
            "Bearer YOUR_ACCESS_TOKEN_123456 or Bearer authentication-scheme",
            "sk-proj-****************abcd and sk-xxxxxxxxxxxxxxxxxxxxxxxx and AKIAIOSFODNN7EXAMPLE",
            "postgres://user:password@host and mysql://root:$DB_PASS@db and https://host:8080/a@b",
            "api_key: 550e8400-e29b-41d4-a716-446655440000, commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
            "the sk-learn-pipeline-for-beginners-2024 branch",
            "A key starts with -----BEGIN PRIVATE KEY----- and goes on.",
        ];
        for text in texts {
            answer(text).passes();
        }
    }
}
