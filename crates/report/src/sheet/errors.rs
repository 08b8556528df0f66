//! Shows on a sheet what failed its command, apart from the results.

use super::model::{Sentence, Sheet, Tone};

/// Builds the sheet of a command that has no result.
pub(crate) fn empty(subject: &str) -> Sheet<'static> {
    Sheet {
        title: "a2alab report",
        subject: subject.to_owned(),
        errors: Vec::new(),
        overview: None,
        pages: Vec::new(),
    }
}

/// Adds `errors`, if there are any. An overall verdict that passes is then replaced by `exit`.
pub(crate) fn add_errors(sheet: &mut Sheet<'_>, errors: &[String], exit: &str) {
    if errors.is_empty() {
        return;
    }
    let sentence = |error: &String| Sentence::new(Tone::Bad, "Error:").quoting(error);
    sheet.errors.extend(errors.iter().map(sentence));
    if let Some(overview) = &mut sheet.overview
        && overview.verdict.tone == Tone::Good
    {
        overview.verdict = Sentence::verdict(false, exit);
    }
}

impl Sheet<'_> {
    /// Whether the sheet has an error, or a verdict that fails.
    pub(crate) fn has_failure(&self) -> bool {
        let overview = self.overview.iter().map(|overview| &overview.verdict);
        let mut verdicts = overview.chain(self.pages.iter().map(|page| &page.verdict));
        !self.errors.is_empty() || verdicts.any(|verdict| verdict.tone == Tone::Bad)
    }
}
