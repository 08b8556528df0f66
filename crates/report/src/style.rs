//! The terminal's styles. Text is always styled, and the console strips it where colour is off.

use a2alab_check::report::Severity;
use anstyle::{AnsiColor, Style};

pub(crate) const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const HEADING: Style = Style::new().bold().underline();
pub(crate) const ACCENT: Style = AnsiColor::Cyan.on_default();
pub(crate) const GUTTER: Style = AnsiColor::BrightBlue.on_default().bold();
pub(crate) const ADDED: Style = AnsiColor::Green.on_default();
pub(crate) const REMOVED: Style = AnsiColor::Red.on_default();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const ERROR: Style = AnsiColor::BrightRed.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const NOTE: Style = AnsiColor::BrightGreen.on_default().bold();
pub const HELP: Style = AnsiColor::BrightCyan.on_default().bold();

/// Returns `styled` without its colours and other escape sequences.
pub fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string()
}

/// Returns the style of a verdict.
pub(crate) fn of_success(passed: bool) -> Style {
    if passed { GOOD } else { ERROR }
}

/// Returns "passed" or "failed", in its style.
pub(crate) fn verdict_word(passed: bool) -> String {
    let style = of_success(passed);
    let word = if passed { "passed" } else { "failed" };
    format!("{style}{word}{style:#}")
}

pub(crate) fn of_severity(severity: Severity) -> Style {
    match severity {
        Severity::Error => ERROR,
        Severity::Warning => WARNING,
        Severity::Note => NOTE,
    }
}
