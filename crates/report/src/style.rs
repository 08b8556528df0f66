//! The terminal's palette. The console strips it where colour is off.

use a2alab_check::report::Severity;
use anstyle::{AnsiColor, Style};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const HEADING: Style = Style::new().bold().underline();
pub const ACCENT: Style = AnsiColor::Cyan.on_default();
pub const GUTTER: Style = AnsiColor::BrightBlue.on_default().bold();
pub const ADDED: Style = AnsiColor::Green.on_default();
pub const REMOVED: Style = AnsiColor::Red.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const ERROR: Style = AnsiColor::BrightRed.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const NOTE: Style = AnsiColor::BrightGreen.on_default().bold();
pub const HELP: Style = AnsiColor::BrightCyan.on_default().bold();

pub fn of(severity: Severity) -> Style {
    match severity {
        Severity::Error => ERROR,
        Severity::Warning => WARNING,
        Severity::Note => NOTE,
    }
}
