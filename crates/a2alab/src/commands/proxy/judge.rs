//! Judges and saves each call that passes, by the same path as a live or saved run.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use a2alab_capture::{End, Ending, Record, Request};
use a2alab_check::report::Finding;
use a2alab_check::{Options, Session};
use a2alab_proxy::{Observer, Visit};
use a2alab_report::View;
use a2alab_report::text::proxy::{
    Totals, {self as text},
};
use a2alab_runner::{CaptureFile, Problem, capture_name};
use a2alab_wire::a2a::card::Card;

use super::printer::{Output, Printer};

/// A note is said once. Past this many, the earlier ones are forgotten.
const REMEMBERED_NOTES: usize = 256;

pub struct Judge {
    options: Arc<Options>,
    folder: Option<PathBuf>,
    view: View,
    printer: Printer,
    totals: Totals,
    notes: HashSet<String>,
    /// The last capture failed, and the user knows.
    cannot_save: bool,
}

pub struct Call {
    number: u64,
    session: Session,
    capture: Option<CaptureFile>,
    /// The rules that were announced while it was open.
    announced: Vec<&'static str>,
    has_news: bool,
}

impl Judge {
    pub fn new(options: Options, folder: Option<PathBuf>, view: View) -> Self {
        let (options, printer) = (Arc::new(options), Printer::start());
        Self {
            options,
            folder,
            view,
            printer,
            totals: Totals::default(),
            notes: HashSet::new(),
            cannot_save: false,
        }
    }

    pub fn finish(mut self) {
        self.show(text::totals(&self.totals));
        self.printer.finish();
    }

    fn show(&mut self, text: String) {
        self.printer.print(Output::Text(text));
    }

    fn create_capture(&mut self, number: u64, request: &Request) -> Option<CaptureFile> {
        let name = capture_name(
            request.started.as_ref()?.parse().ok()?,
            &format!("{number:04}"),
        );
        let path = self.folder.as_ref()?.join(name);
        let created = CaptureFile::create(&path).map_err(|problem| {
            // An empty file would pass for an empty stream.
            _ = std::fs::remove_file(&path);
            self.failed_to_save(problem);
        });
        created.ok()
    }

    fn failed_to_save(&mut self, problem: Problem) {
        self.totals.unsaved += 1;
        if !std::mem::replace(&mut self.cannot_save, true) {
            let help = format!("forwarding and checking go on; {}", problem.help);
            self.printer
                .print(Output::Problem(Problem { help, ..problem }));
        }
    }

    fn save(&mut self, call: &mut Call, record: &Record) {
        let Some(capture) = &mut call.capture else {
            return;
        };
        capture.write(record);
        if let Some(problem) = capture.problem() {
            call.capture = None;
            self.failed_to_save(problem);
        }
    }

    fn announce(&mut self, call: &mut Call, finding: &Finding) {
        if !call.announced.contains(&finding.rule) {
            call.announced.push(finding.rule);
            self.show(text::headline(call.number, finding));
        }
    }
}

impl Observer for Judge {
    type Call = Call;

    fn begin(&mut self, number: u64, card: Option<Card>, request: Request) -> Call {
        self.show(text::request(number, &request, self.view));
        let (session, capture) = (
            Session::new(self.options.clone()),
            self.create_capture(number, &request),
        );
        let mut call = Call {
            number,
            session,
            capture,
            announced: Vec::new(),
            has_news: false,
        };
        for record in card
            .map(|card| Record::Card(card.json))
            .into_iter()
            .chain([Record::Request(request)])
        {
            _ = self.record(&mut call, record);
        }
        call
    }

    fn record(&mut self, call: &mut Call, record: Record) -> ControlFlow<Ending> {
        self.save(call, &record);
        call.session.feed(record);
        call.has_news = true;
        match call
            .session
            .current()
            .is_some_and(|analysis| analysis.reader.is_past_limit())
        {
            true => ControlFlow::Break(Ending::TooLarge),
            false => ControlFlow::Continue(()),
        }
    }

    fn tick(&mut self, call: &mut Call) {
        if let Some(analysis) = call
            .session
            .current()
            .filter(|_| std::mem::take(&mut call.has_news))
        {
            analysis
                .findings_so_far()
                .iter()
                .for_each(|finding| self.announce(call, finding));
        }
    }

    fn end(&mut self, mut call: Call, end: End) {
        self.save(&mut call, &Record::End(end.clone()));
        let run = call.session.end(end);
        let saved = call
            .capture
            .take()
            .and_then(|capture| capture.finish().ok());
        self.cannot_save &= saved.is_none();
        let (explained, known): (Vec<_>, Vec<_>) = run
            .findings
            .iter()
            .partition(|it| self.view.verbose || !self.totals.rules.contains_key(it.rule));
        known
            .into_iter()
            .for_each(|finding| self.announce(&mut call, finding));
        self.show(text::reply(
            call.number,
            &run,
            &explained,
            saved.as_deref(),
            self.view,
        ));
        self.totals.add(&run);
    }

    fn visit(&mut self, visit: Visit) {
        self.show(text::visit(&visit, self.view));
    }

    fn note(&mut self, text: String) {
        if self.notes.len() == REMEMBERED_NOTES {
            self.notes.clear();
        }
        if self.notes.insert(text.clone()) {
            self.printer.print(Output::Note(text));
        }
    }
}
