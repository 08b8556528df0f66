//! Draws a trace as a tree of calls on one time axis.

use a2alab_check::seconds;
use unicode_width::UnicodeWidthStr;

use super::sheet::tone_style;
use crate::macros::put;
use crate::sheet::{TraceLine, TracePicture};
use crate::style::{ACCENT, BOLD, DIM};
use crate::view::View;

const WIDEST_BAR: usize = 32;
const NARROWEST_BAR: usize = 10;
const TIME_WIDTH: usize = 7;
/// The columns that are kept free for a finding's name.
const MARK_WIDTH: usize = 26;
/// How many calls are drawn unless the view is verbose.
const MAX_LINES: usize = 200;

pub fn draw(picture: &TracePicture, view: View) -> String {
    let count = if view.verbose { usize::MAX } else { MAX_LINES };
    let lines = &picture.lines[..picture.lines.len().min(count)];
    let names: Vec<_> = branches(lines)
        .into_iter()
        .zip(lines)
        .map(|(branch, line)| (branch.width() + line.service.width(), branch))
        .collect();
    let widest = |width: &dyn Fn(&TraceLine) -> usize| lines.iter().map(width).max().unwrap_or(0);
    let name_width = names.iter().map(|(width, _)| *width).max().unwrap_or(0);
    let protocol_width = widest(&|line| line.protocol.len());
    let outcome_width = widest(&|line| line.outcome.width());
    let tokens_width = widest(&|line| line.tokens.as_ref().map_or(0, |tokens| tokens.width() + 2));
    let taken = name_width + protocol_width + outcome_width + TIME_WIDTH + tokens_width + 8;
    let room = view.width().saturating_sub(taken + MARK_WIDTH);
    let bar_width = room.clamp(NARROWEST_BAR, WIDEST_BAR);

    let mut out = String::new();
    for (line, (width, branch)) in lines.iter().zip(names) {
        let mut text = format!(
            "{DIM}{branch}{DIM:#}{BOLD}{}{BOLD:#}{}  {DIM}{:protocol_width$}{DIM:#}  {}{}  ",
            line.service,
            " ".repeat(name_width - width),
            line.protocol,
            line.outcome,
            " ".repeat(outcome_width - line.outcome.width()),
        );
        let bar = bar(picture.bar_of(line), bar_width);
        text += &format!(
            "{ACCENT}{bar}{ACCENT:#} {:>TIME_WIDTH$}",
            seconds(line.duration)
        );
        if line.tokens.is_some() || !line.marks.is_empty() {
            let tokens = line.tokens.as_deref().unwrap_or_default();
            text += &format!("{DIM}{tokens:>tokens_width$}{DIM:#}");
        }
        for (tone, mark) in &line.marks {
            let style = tone_style(*tone);
            text += &format!("  {style}{mark}{style:#}");
        }
        put!(out, "{text}");
    }
    let more = picture.lines.len() - lines.len();
    if more > 0 {
        put!(
            out,
            "{DIM}… and {more} more calls, which --verbose shows{DIM:#}"
        );
    }
    if let Some(note) = picture.footnote() {
        put!(out, "{DIM}{note}{DIM:#}");
    }
    out
}

/// Returns the strokes in front of each line, such as "│ └ ".
fn branches(lines: &[TraceLine]) -> Vec<String> {
    // Going upwards, whether a call of each depth has been seen under the same parent.
    let mut goes_on: Vec<bool> = Vec::new();
    let mut branches = Vec::new();
    for line in lines.iter().rev() {
        goes_on.resize(line.depth, false);
        let mut branch = String::new();
        if let Some((own, above)) = goes_on.split_last_mut() {
            branch.extend(
                above
                    .iter()
                    .map(|goes_on| if *goes_on { "│ " } else { "  " }),
            );
            branch += if *own { "├ " } else { "└ " };
            *own = true;
        }
        branches.push(branch);
    }
    branches.reverse();
    branches
}

/// Even the shortest call gets one cell.
fn bar((start, length): (f64, f64), width: usize) -> String {
    let cell = |share: f64| (share * width as f64).round() as usize;
    let from = cell(start).min(width - 1);
    let to = cell(start + length).clamp(from + 1, width);
    format!(
        "{:from$}{}{}",
        "",
        "█".repeat(to - from),
        " ".repeat(width - to)
    )
}
