//! Checks, saves and prints each proxied call, with the same analysis as a live or saved run.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2alab_capture::{End, Ending, Record, Request};
use a2alab_check::calls::{CallJudge, LateFinding};
use a2alab_check::report::{Finding, Run};
use a2alab_check::traces::{JudgedCalls, LiveTraces};
use a2alab_check::{Options, Session};
use a2alab_otlp::Exporter;
use a2alab_proxy::{CallObserver, UnrecordedRequest};
use a2alab_report::text::proxy::{self as text, ProxyTotals};
use a2alab_report::{RunList, View};
use a2alab_runner::{CaptureFile, Problem, capture_name};
use a2alab_wire::a2a::card::Card;

use super::printer::{BackgroundPrinter, PrintJob};

/// A note is printed once. Past this many, the earlier ones are forgotten.
const REMEMBERED_NOTES: usize = 256;
/// A call that has begun may still be on its way to the reporter for this long.
const QUEUE_DELAY: Duration = Duration::from_millis(100);
const TOO_MANY_CALLS: &str = "a call has been open for so long that the calls since were not joined into traces; `a2alab check` joins those that --save kept";

/// Receives the proxy's records, and keeps the totals.
pub struct CallReporter {
    options: Arc<Options>,
    judge: CallJudge,
    /// The calls to services with names, which are counted only once their traces are whole.
    traces: LiveTraces,
    next_join: Instant,
    folder: Option<PathBuf>,
    exporter: Option<Exporter>,
    view: View,
    printer: BackgroundPrinter,
    totals: ProxyTotals,
    notes: HashSet<String>,
    /// Whether the last capture failed, which the user has then been told.
    cannot_save: bool,
}

/// The state of a call that is open.
pub struct ReportedCall {
    number: u64,
    session: Session,
    capture: Option<CaptureFile>,
    /// The rules that were announced while it was open.
    announced: Vec<&'static str>,
    has_new_records: bool,
}

impl CallReporter {
    pub fn new(options: Options, folder: Option<PathBuf>, view: View) -> Self {
        let options = Arc::new(options);
        Self {
            judge: CallJudge::new(options.clone()),
            traces: LiveTraces::new(options.clone()),
            next_join: Instant::now(),
            options,
            folder,
            exporter: None,
            view,
            printer: BackgroundPrinter::start(),
            totals: ProxyTotals::default(),
            notes: HashSet::new(),
            cannot_save: false,
        }
    }

    /// Also sends each call to a collector, if there is one.
    pub fn exporting_to(self, exporter: Option<Exporter>) -> Self {
        Self { exporter, ..self }
    }

    pub fn finish(mut self) {
        let judged = self.traces.finish();
        self.show_traces(&judged);
        let late = self.judge.finish(jiff::Timestamp::now());
        self.show_late(late);
        self.show(text::totals(&self.totals));
        match self.exporter.map(|exporter| exporter.finish(&[])) {
            Some(Ok(text)) => self.printer.print(PrintJob::Note(text)),
            Some(Err(problem)) => self.printer.print(PrintJob::Problem(problem)),
            None => {}
        }
        self.printer.finish();
    }

    fn export(&self, runs: &[Run]) {
        if let Some(exporter) = &self.exporter {
            exporter.offer(runs, None);
        }
    }

    /// Tells the user why spans are being lost. Returns whether any are still on their way.
    fn watch_export(&mut self) -> bool {
        let Some(exporter) = &self.exporter else {
            return false;
        };
        let is_busy = exporter.is_busy();
        if let Some(problem) = exporter.take_problem() {
            self.show_problem(problem);
        }
        is_busy
    }

    fn show_problem(&mut self, problem: Problem) {
        let help = format!("forwarding and checking go on; {}", problem.help);
        self.printer
            .print(PrintJob::Problem(Problem { help, ..problem }));
    }

    fn show(&mut self, text: String) {
        self.printer.print(PrintJob::Text(text));
    }

    /// Prints findings about calls that have ended. A rule is explained only the first time.
    fn show_late(&mut self, late: Vec<LateFinding>) {
        for LateFinding { number, finding } in late {
            let mut lines = text::headline(number, &finding);
            if self.view.verbose || !self.totals.rules.contains_key(finding.rule) {
                lines += &text::explanation(&finding, self.view);
            }
            self.show(lines);
            self.totals.add_finding(&finding);
        }
    }

    /// Prints each trace, and explains each rule the first time that it fires.
    fn show_traces(&mut self, judged: &JudgedCalls) {
        if judged.has_overflowed {
            self.note(TOO_MANY_CALLS.to_owned());
        }
        let mut explained_rules: HashSet<_> = self.totals.rules.keys().copied().collect();
        for entry in &RunList::new(&judged.runs).entries {
            let number = judged.numbers[entry.index];
            let mut explained = entry.findings(self.view.verbose);
            explained
                .retain(|(finding, _)| explained_rules.insert(finding.rule) || self.view.verbose);
            if entry.trace.is_some() || !explained.is_empty() {
                self.show(text::trace(number, entry, &explained, self.view));
            }
        }
        self.export(&judged.runs);
        for run in &judged.runs {
            self.totals.add(run);
        }
    }

    fn create_capture(&mut self, number: u64, request: &Request) -> Option<CaptureFile> {
        let tag = match &request.service {
            Some(service) => format!("{number:04}-{service}"),
            None => format!("{number:04}"),
        };
        let name = capture_name(request.start_time()?, &tag);
        let path = self.folder.as_ref()?.join(name);
        match CaptureFile::create(&path) {
            Ok(capture) => Some(capture),
            Err(problem) => {
                // An empty file would pass for an empty stream.
                _ = std::fs::remove_file(&path);
                self.failed_to_save(problem);
                None
            }
        }
    }

    fn failed_to_save(&mut self, problem: Problem) {
        self.totals.unsaved += 1;
        if !std::mem::replace(&mut self.cannot_save, true) {
            self.show_problem(problem);
        }
    }

    fn save(&mut self, call: &mut ReportedCall, record: &Record) {
        let Some(capture) = &mut call.capture else {
            return;
        };
        capture.write(record);
        if let Some(problem) = capture.problem() {
            call.capture = None;
            self.failed_to_save(problem);
        }
    }

    /// Prints one line for a finding, once for each rule and call.
    fn announce(&mut self, call: &mut ReportedCall, finding: &Finding) {
        if !call.announced.contains(&finding.rule) {
            call.announced.push(finding.rule);
            self.show(text::headline(call.number, finding));
        }
    }
}

impl CallObserver for CallReporter {
    type Call = ReportedCall;

    fn begin(&mut self, number: u64, card: Option<Card>, request: Request) -> ReportedCall {
        self.show(text::request(number, &request, self.view));
        let mut call = ReportedCall {
            number,
            session: Session::new(self.options.clone()),
            capture: self.create_capture(number, &request),
            announced: Vec::new(),
            has_new_records: false,
        };
        if let Some(card) = card {
            _ = self.record(&mut call, Record::Card(card.json));
        }
        let started = request.service.as_ref().and(request.start_time());
        _ = self.record(&mut call, Record::Request(request));
        let only_listens = call
            .session
            .current()
            .is_some_and(|analysis| analysis.only_listens());
        if let Some(started) = started.filter(|_| !only_listens) {
            self.traces.begin(number, started);
        }
        call
    }

    fn record(&mut self, call: &mut ReportedCall, record: Record) -> ControlFlow<Ending> {
        self.save(call, &record);
        call.session.feed(record);
        call.has_new_records = true;
        match call.session.current() {
            Some(analysis) if analysis.reader.is_past_limit() => {
                ControlFlow::Break(Ending::TooLarge)
            }
            _ => ControlFlow::Continue(()),
        }
    }

    fn tick(&mut self, call: &mut ReportedCall) {
        if std::mem::take(&mut call.has_new_records)
            && let Some(analysis) = call.session.current()
        {
            for finding in analysis.findings_so_far() {
                self.announce(call, &finding);
            }
        }
    }

    fn end(&mut self, mut call: ReportedCall, end: End) {
        self.save(&mut call, &Record::End(end.clone()));
        let mut run = call.session.end(end);
        let late = self.judge.add(call.number, &mut run);
        let saved = call
            .capture
            .take()
            .and_then(|capture| capture.finish().ok()?.path);
        self.cannot_save &= saved.is_none();
        let (explained, known): (Vec<_>, Vec<_>) = run.findings.iter().partition(|finding| {
            let is_new = self.view.verbose || !self.totals.rules.contains_key(finding.rule);
            is_new && run.service.is_none()
        });
        for finding in known {
            self.announce(&mut call, finding);
        }
        self.show(text::reply(
            call.number,
            &run,
            &explained,
            saved.as_deref(),
            self.view,
        ));
        if run.service.is_some() {
            self.traces.end(call.number, run);
        } else {
            self.export(std::slice::from_ref(&run));
            self.totals.add(&run);
        }
        self.show_late(late);
    }

    fn catch_up(&mut self) -> bool {
        let began = Instant::now();
        if self.traces.is_waiting() && began >= self.next_join {
            let judged = self.traces.take_whole(jiff::Timestamp::now() - QUEUE_DELAY);
            self.show_traces(&judged);
            // However many calls wait, joining them takes at most a tenth of this thread's time.
            self.next_join = began + began.elapsed() * 10;
        }
        self.watch_export() || self.traces.is_waiting()
    }

    fn unrecorded(&mut self, request: UnrecordedRequest) {
        self.show(text::unrecorded_request(&request, self.view));
    }

    fn note(&mut self, text: String) {
        if self.notes.len() == REMEMBERED_NOTES {
            self.notes.clear();
        }
        if self.notes.insert(text.clone()) {
            self.printer.print(PrintJob::Note(text));
        }
    }
}
