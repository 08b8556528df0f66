//! The reader with the rules running on it. Live streams and saved ones take this same path.

mod failure;
mod kept_rows;
mod links;
mod metrics;
mod mirrors;
mod other_protocol;
mod probed;
mod redact;
mod rows;
mod rule_runner;
mod summarize;
mod verdict;

use std::sync::Arc;

use a2alab_capture::{MaskedLeak, Record};
use a2alab_wire::a2a::card::Card;
use a2alab_wire::a2a::request::Operation;
use a2alab_wire::decoder::Event;
use a2alab_wire::protocols::Expectation;
use rule_runner::{RuleRunner, RulesAndVisitor};

use crate::options::Options;
use crate::reader::Reader;
use crate::report::Finding;
use crate::timeline::TimelineRow;

/// Reads a turn and judges it, as its records arrive.
pub struct Analysis {
    pub reader: Reader,
    rules: RuleRunner,
    /// A later request carries on the turn, so its response is not a reply of its own.
    is_resumed: bool,
    keeps_provenance: bool,
}

impl Analysis {
    pub fn new(options: Arc<Options>, card: Option<Arc<Card>>) -> Self {
        Self {
            rules: RuleRunner::new(&options),
            reader: Reader::new(options, card),
            is_resumed: false,
            keeps_provenance: false,
        }
    }

    /// Takes the next record. After [`Record::End`], ask for the [`Self::verdict`].
    pub fn feed(&mut self, record: &Record) {
        self.feed_visiting(record, &mut |_| {});
    }

    /// Like [`Self::feed`], and `visit` sees each event that the record completes.
    pub fn feed_visiting(&mut self, record: &Record, visit: &mut dyn FnMut(&Event<'_>)) {
        self.rules.timeline.keep_new();
        match record {
            Record::Request(_) if self.reader.state.exchange.request.is_some() => {
                self.is_resumed = true;
                self.rules = RuleRunner::new(&self.reader.state.options);
            }
            Record::Chunk(_) if self.reader.is_past_limit() => self.rules.mirrors.give_up(),
            Record::Chunk(chunk) => self.rules.mirrors.keep(&chunk.bytes),
            _ => {}
        }
        self.reader.feed_with(
            record,
            &mut RulesAndVisitor {
                rules: &mut self.rules,
                visit,
            },
        );
        match record {
            Record::Request(_) => self.rules.check_request(&self.reader.state.exchange),
            Record::Chunk(chunk) if chunk.split_secrets.is_some() => {
                self.rules.mirrors.mask_pieces(chunk.confirmed_pieces());
                redact::mask_pieces_in_rows(&mut self.rules, chunk);
            }
            _ => {}
        }
    }

    /// Makes the verdict remember which event brought each piece of the answer.
    pub(crate) fn keep_provenance(&mut self) {
        self.keeps_provenance = true;
    }

    /// Notes that an open stream of another conversation has the same task id, which no record of
    /// this one shows.
    pub fn note_shared_task(&mut self) {
        self.reader.state.exchange.shares_its_task = true;
    }

    /// Returns whether the exchange only listens, and so may stay open for as long as it likes.
    pub fn only_listens(&self) -> bool {
        let exchange = &self.reader.state.exchange;
        exchange.expectation == Expectation::Nothing
            || exchange.operation() == Some(Operation::Subscribe)
    }

    /// What is known to be wrong before the exchange is over. The verdict may add to it.
    pub fn findings_so_far(&self) -> Vec<Finding> {
        let state = &self.reader.state;
        let mut early = self.rules.findings.snapshot();
        if !state.exchange.expects_events() || state.exchange.is_error_page() {
            early.retain(|rule| rule.judges_any_reply);
        }
        let mut settled = early.resolve(
            &state.conventions,
            &state.options,
            self.reader.decoder.detected().other(),
        );
        redact::redact_findings(&mut settled, &self.rules.findings.secrets);
        redact::mask_pieces_in_findings(&mut settled, &state.echoed.confirmed);
        redact::mask_pieces_in_findings(&mut settled, &state.echoed.undecided);
        settled
    }

    /// The credentials that the rules have found, each with what a capture keeps of it.
    pub(crate) fn leaks(&self) -> &[(MaskedLeak, String)] {
        self.rules.findings.secrets.leaks()
    }

    /// The timeline rows of the latest record. A caller that shows them live may drain them, so that
    /// they are not kept.
    pub fn new_rows(&mut self) -> &mut Vec<TimelineRow> {
        &mut self.rules.timeline.new
    }
}
