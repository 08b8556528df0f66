//! What a rule is shown, and when.

use std::ops::Range;

use a2alab_capture::Request;
use a2alab_wire::a2a::A2aEvent;
use a2alab_wire::a2a::request::Call;
use a2alab_wire::decoder::{Detected, Event};
use a2alab_wire::event::DefectKind;

use crate::content::{ClassifiedContent, ClassifiedEvent};
use crate::conventions::ActiveConventions;
use crate::exchange::ExchangeInfo;
use crate::findings::{Draft, Findings};
use crate::options::Limits;
use crate::report::{Excerpt, Metrics};
use crate::rule::Rule;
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
    pub detected: &'a Detected,
    pub exchange: &'a ExchangeInfo,
    pub limits: &'a Limits,
}

impl<'a> EventContext<'a> {
    /// The event as A2A has it, for a rule on that protocol.
    #[inline]
    pub fn a2a(&self) -> Option<(&'a Event<'a>, &'a A2aEvent<'a>)> {
        Some((self.event, self.event.a2a?))
    }

    /// For an appended chunk: its content, and the artifact that it adds to, if that exists.
    #[inline]
    pub fn appended(&self) -> Option<(&'a ClassifiedContent<'a>, Option<&'a Artifact>)> {
        let update = self
            .content
            .artifacts
            .first()
            .filter(|update| update.block.appends)?;
        Some((&update.content, self.before.artifacts.get(update.block.id)))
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
    pub exchange: &'a ExchangeInfo,
    pub detected: &'a Detected,
    pub metrics: Metrics,

    pub limits: &'a Limits,
    pub conventions: &'a ActiveConventions,
    /// The start of the first line that was neither SSE nor JSON.
    pub stray_text: Option<&'a str>,
}
