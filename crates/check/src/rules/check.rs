//! The hooks that a rule implements, and what each hook is given.

use std::ops::Range;

use a2alab_capture::Request;
use a2alab_wire::a2a::A2aEvent;
use a2alab_wire::a2a::request::ParsedRequest;
use a2alab_wire::decoder::{Detected, Event};
use a2alab_wire::event::{DefectKind, Gravity};
use a2alab_wire::protocols::ProtocolId;

use crate::content::{ClassifiedContent, ClassifiedEvent};
use crate::conventions::ActiveConventions;
use crate::exchange::ExchangeInfo;
use crate::findings::{Draft, Findings};
use crate::options::Limits;
use crate::report::{Excerpt, Metrics};
use crate::rule::Rule;
use crate::severity::Severity;
use crate::text::mention::Mentions;
use crate::text::prompt::Prompt;
use crate::transcript::{Answer, Artifact, Replacement, SourcedText, Transcript};

/// The hooks of a rule. Each rule has a `Checker` that implements the ones it needs, and one value
/// of it lives as long as the exchange.
pub trait Check {
    /// Called for a request that another client wrote.
    #[inline]
    fn request(&mut self, _: &RequestContext<'_>, _: &mut Findings) {}

    /// Called for each event, before the transcript takes it in.
    #[inline]
    fn event(&mut self, _: &EventContext<'_>, _: &mut Findings) {}

    /// Called when an artifact's text is about to be replaced.
    #[inline]
    fn replaced(&mut self, _: &Replacement<'_>, _: &mut Findings) {}

    /// Called for assembled text that people saw: the answer at the end, and other text before it
    /// is dropped.
    #[inline]
    fn text(&mut self, _: &TextContext<'_>, _: &mut Findings) {}

    /// Called once, when the exchange is over.
    #[inline]
    fn finish(&mut self, _: &FinishContext<'_>, _: &mut Findings) {}
}

/// What [`Check::request`] is given.
pub struct RequestContext<'a> {
    pub request: &'a Request,
    /// The request read as an A2A call, or `None` if it is not one.
    pub call: Option<&'a ParsedRequest>,
}

impl RequestContext<'_> {
    /// Highlights bytes of the request's body. Returns `None` if it has no body.
    pub fn excerpt(&self, range: Range<usize>) -> Option<Excerpt> {
        let body = &self.request.body;
        if body.is_empty() {
            return None;
        }
        Some(Excerpt::of_text(body, range, "in the request"))
    }
}

/// What [`Check::event`] is given.
pub struct EventContext<'a> {
    pub event: &'a Event<'a>,
    /// The event's content, sorted into the answer and the rest.
    pub content: &'a ClassifiedEvent<'a>,
    /// The transcript as it was before this event.
    pub before: &'a Transcript,
    /// The protocol and version that the stream has shown so far.
    pub detected: &'a Detected,
    pub exchange: &'a ExchangeInfo,
    pub limits: &'a Limits,
    /// The artifact that the event's first update is for, if an earlier event began it.
    pub known_artifact: Option<&'a Artifact>,
}

impl<'a> EventContext<'a> {
    /// Returns the event and its A2A form, or `None` if it is in another protocol.
    #[inline]
    pub fn a2a(&self) -> Option<(&'a Event<'a>, &'a A2aEvent<'a>)> {
        Some((self.event, self.event.a2a?))
    }

    /// If the event is an appended chunk, returns its content and the artifact that it adds to, if
    /// that exists.
    #[inline]
    pub fn appended(&self) -> Option<(&'a ClassifiedContent<'a>, Option<&'a Artifact>)> {
        let update = self
            .content
            .artifacts
            .first()
            .filter(|update| update.block.appends)?;
        Some((&update.content, self.known_artifact))
    }

    /// Reports the defects of one kind that the reader found in the event.
    #[inline(always)]
    pub fn report_defects(&self, kind: DefectKind, rule: &'static Rule, findings: &mut Findings) {
        if !self.event.defects.is_empty() {
            self.report_each(kind, rule, findings);
        }
    }

    #[cold]
    fn report_each(&self, kind: DefectKind, rule: &'static Rule, findings: &mut Findings) {
        for defect in self.event.defects_of(kind) {
            let ceiling = match defect.gravity {
                Gravity::Breaks => Severity::Error,
                Gravity::Risks => Severity::Warning,
                Gravity::Harmless => Severity::Note,
            };
            findings.report_at_most(ceiling, rule, || {
                let draft = Draft::new(&defect.message).at(self.event, defect.span, "");
                match defect.fix {
                    Some(fix) => draft.fix(fix),
                    None => draft,
                }
            });
        }
    }
}

/// What [`Check::text`] is given.
pub struct TextContext<'a> {
    pub sourced_text: &'a SourcedText,
    pub prompt: &'a Prompt<'a>,
    /// The stretches of the text that are artifacts named as files of code or data.
    pub source_files: &'a [Range<usize>],
    /// The answer, if this is its text.
    pub answer: Option<&'a Answer<'a>>,
    pub conventions: &'a ActiveConventions,
    /// The numbers of the events that show tool activity, in order.
    pub tool_events: &'a [u32],
}

impl<'a> TextContext<'a> {
    /// Returns the judge of whether the text uses a thing, or only mentions it.
    pub fn mentions(&self) -> Mentions<'a> {
        Mentions::new(self.sourced_text.as_str(), self.prompt, self.source_files)
    }
}

/// What [`Check::finish`] is given.
pub struct FinishContext<'a> {
    pub transcript: &'a Transcript,
    pub answer: &'a Answer<'a>,
    pub prompt: &'a Prompt<'a>,
    pub exchange: &'a ExchangeInfo,
    pub detected: &'a Detected,
    pub metrics: Metrics,

    pub limits: &'a Limits,
    pub conventions: &'a ActiveConventions,
    /// The start of the first line that was neither SSE nor JSON.
    pub stray_text: Option<&'a str>,
    /// How many events had no data at all.
    pub keep_alives: u32,
}

impl FinishContext<'_> {
    /// Returns whether the reply has a tool call that its caller is to run, which answers that caller.
    pub fn leaves_a_call_to_its_caller(&self) -> bool {
        let may_leave_one = |it: ProtocolId| it.is_a_model_api() || it.is_for_a_front_end();
        self.detected.other().is_some_and(may_leave_one)
            && self
                .transcript
                .tools
                .calls
                .iter()
                .any(|call| !call.has_result)
    }

    /// Words a body with no events that the protocol knows, such as one of an older version.
    pub fn known_mistake(&self) -> Option<Draft> {
        let text = self.stray_text.filter(|_| self.transcript.events == 0)?;
        let what = self.detected.other()?.explains(text)?;
        let draft = Draft::new(format!("the reply is {what}"))
            .with_excerpt(Excerpt::of_text(text, 0..text.len(), ""))
            .effect("nothing appears at all")
            .fix("have the server send the protocol's present version, as Server-Sent Events");
        Some(draft)
    }

    /// Returns whether the server has said that a client can ask for the rest of this stream.
    pub fn is_resumable(&self) -> bool {
        let protocol = self.detected.other();
        self.keep_alives > 0 && protocol.is_some_and(|protocol| protocol.marks_resumable_streams())
    }
}
