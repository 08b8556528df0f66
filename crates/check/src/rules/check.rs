//! What a rule is shown, and when.

use std::ops::Range;
use std::time::Duration;

use a2alab_capture::Request;
use a2alab_wire::a2a::read::DetectedVersion;
use a2alab_wire::a2a::request::Call;
use a2alab_wire::event::{DefectKind, Event, Kind};

use super::Rule;
use crate::content::{ClassifiedEvent, Content};
use crate::conventions::ActiveConventions;
use crate::exchange::Exchange;
use crate::findings::{Draft, Findings};
use crate::options::Limits;
use crate::report::{Excerpt, Metrics};
use crate::transcript::{Answer, Artifact, Replacement, SourcedText, Transcript};

/// One value of each rule's `Checker` lives as long as a stream.
pub trait Check {
    /// A request that another client wrote.
    #[inline]
    fn request(&mut self, _: &RequestContext<'_>, _: &mut Findings) {}

    /// An event, before the transcript takes it in.
    #[inline]
    fn event(&mut self, _: &EventContext<'_>, _: &mut Findings) {}

    /// An artifact's text is about to be replaced.
    #[inline]
    fn replaced(&mut self, _: &Replacement<'_>, _: &mut Findings) {}

    /// Assembled text that people saw: the answer at the end, and other text before it is dropped.
    #[inline]
    fn text(&mut self, _: &TextContext<'_>, _: &mut Findings) {}

    /// The exchange is over.
    #[inline]
    fn finish(&mut self, _: &FinishContext<'_>, _: &mut Findings) {}
}

pub struct RequestContext<'a> {
    pub request: &'a Request,
    /// `None` if it is no A2A call.
    pub call: Option<&'a Call>,
}

impl RequestContext<'_> {
    /// Points at bytes of the body.
    pub fn excerpt(&self, range: Range<usize>) -> Option<Excerpt> {
        let body = Some(&self.request.body).filter(|body| !body.is_empty())?;
        Some(Excerpt::of_text(body, range, "in the request"))
    }
}

pub struct EventContext<'a> {
    pub event: &'a Event<'a>,
    pub content: &'a ClassifiedEvent<'a>,
    pub before: &'a Transcript,
    pub form: &'a DetectedVersion,
    pub exchange: &'a Exchange,
    pub limits: &'a Limits,
}

impl<'a> EventContext<'a> {
    /// For an appended chunk: its content, and the artifact that it adds to, if that exists.
    #[inline]
    pub fn appended(&self) -> Option<(&'a Content<'a>, Option<&'a Artifact>)> {
        let sent = self
            .event
            .artifacts
            .first()
            .filter(|_| self.event.kind == Kind::Artifact && self.event.append.is_set)?;
        Some((
            self.content.artifacts.first()?,
            self.before.artifacts.get(&sent.id.value),
        ))
    }

    /// Reports what the reader already saw to be wrong with the event.
    #[inline(always)]
    pub fn report_defects(&self, kind: DefectKind, rule: &'static Rule, findings: &mut Findings) {
        if !self.event.defects.is_empty() {
            self.report_each(kind, rule, findings);
        }
    }

    #[cold]
    fn report_each(&self, kind: DefectKind, rule: &'static Rule, findings: &mut Findings) {
        for defect in self.event.defects_of(kind) {
            findings.report(rule, || {
                Draft::new(&defect.message).at(self.event, defect.span, "")
            });
        }
    }
}

pub struct TextContext<'a> {
    pub passage: &'a SourcedText,
    pub conventions: &'a ActiveConventions,
    /// The numbers of the events that show tool activity, in order.
    pub tool_events: &'a [u32],
}

pub struct FinishContext<'a> {
    pub transcript: &'a Transcript,
    pub answer: &'a Answer<'a>,
    pub exchange: &'a Exchange,
    pub form: &'a DetectedVersion,
    pub metrics: Metrics,
    /// When the stream reached a state at which the agent should close it.
    pub settled_at: Option<Duration>,
    pub limits: &'a Limits,
    pub conventions: &'a ActiveConventions,
    /// The start of the first line that was neither SSE nor JSON.
    pub stray_text: Option<&'a str>,
}

/// Declares the rules' modules, `ALL`, and `AllChecks`, which calls each one with no indirection.
macro_rules! registry {
    ($($rule:ident,)+) => {
        $(mod $rule;)+

        pub static ALL: &[&Rule] = &[$(&$rule::RULE),+];

        #[derive(Debug, Default)]
        pub(crate) struct AllChecks {
            $($rule: $rule::Checker,)+
        }

        impl Check for AllChecks {
            fn request(&mut self, asked: &RequestContext<'_>, findings: &mut prelude::Findings) {
                $(self.$rule.request(asked, findings);)+
            }

            fn event(&mut self, step: &EventContext<'_>, findings: &mut prelude::Findings) {
                $(self.$rule.event(step, findings);)+
            }

            fn replaced(&mut self, replacement: &crate::transcript::Replacement<'_>, findings: &mut prelude::Findings) {
                $(self.$rule.replaced(replacement, findings);)+
            }

            fn text(&mut self, seen: &TextContext<'_>, findings: &mut prelude::Findings) {
                $(self.$rule.text(seen, findings);)+
            }

            fn finish(&mut self, outcome: &FinishContext<'_>, findings: &mut prelude::Findings) {
                $(self.$rule.finish(outcome, findings);)+
            }
        }
    };
}
pub(super) use registry;
