//! Finds Markdown code, in which a marker or a tag is an example rather than a leak.

use std::cell::OnceCell;
use std::ops::Range;

use foldhash::HashMap;

/// The fenced blocks, indented blocks and inline spans of a text, worked out when first asked for.
pub struct MarkdownCode<'a> {
    text: &'a str,
    ranges: OnceCell<Vec<Range<usize>>>,
}

impl<'a> MarkdownCode<'a> {
    pub fn of(text: &'a str) -> Self {
        Self {
            text,
            ranges: OnceCell::new(),
        }
    }

    /// Returns the block or span that holds the byte at `offset`.
    pub fn around(&self, offset: usize) -> Option<&Range<usize>> {
        let ranges = self.ranges.get_or_init(|| find(self.text));
        ranges
            .get(ranges.partition_point(|range| range.end <= offset))
            .filter(|range| range.contains(&offset))
    }

    /// Returns whether the text ends in a fenced block that is not closed.
    pub fn ends_in_open_fence(&self) -> bool {
        let Some(block) = self.around(self.text.len().saturating_sub(1)) else {
            return false;
        };
        let mut lines = self.text[block.clone()].trim_end().lines();
        let opening = lines.next().and_then(fence_of);
        let closing = lines.next_back().and_then(fence_of);
        opening.is_some() && closing.is_none()
    }
}

/// The opening line of a fenced block that has not been closed yet.
#[derive(Clone, Copy)]
struct OpenFence<'a> {
    start: usize,
    marks: &'a str,
}

/// Finds all the code in `text`, in order.
fn find(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut open_fence: Option<OpenFence<'_>> = None;
    let mut offset = 0;
    let mut paragraph_start = 0;
    for line in text.split_inclusive('\n') {
        let end = offset + line.len();
        match (open_fence, fence_of(line)) {
            (Some(open), Some(fence)) if fence.starts_with(open.marks) && line.trim() == fence => {
                ranges.push(open.start..end);
                open_fence = None;
                paragraph_start = end;
            }
            (None, fence) if fence.is_some() || line.trim().is_empty() => {
                code_in_paragraph(text, paragraph_start..offset, &mut ranges);
                open_fence = fence.map(|marks| OpenFence {
                    start: offset,
                    marks,
                });
                paragraph_start = end;
            }
            _ => {}
        }
        offset = end;
    }
    match open_fence {
        Some(open) => ranges.push(open.start..text.len()),
        None => code_in_paragraph(text, paragraph_start..text.len(), &mut ranges),
    }
    ranges
}

/// Returns the backticks or tildes of a line that is a code fence.
fn fence_of(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let mark = line
        .chars()
        .next()
        .filter(|first| matches!(first, '`' | '~'))?;
    let (fence, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (fence.len() >= 3 && !rest.contains('`')).then_some(fence)
}

/// Adds a paragraph to `ranges` if it is an indented block, and else its inline spans.
fn code_in_paragraph(text: &str, paragraph: Range<usize>, ranges: &mut Vec<Range<usize>>) {
    let is_indented = |line: &str| line.starts_with("    ") || line.starts_with('\t');
    let follows_text = paragraph.start > 0 && !paragraph.is_empty();
    if follows_text && text[paragraph.clone()].lines().all(is_indented) {
        ranges.push(paragraph);
    } else {
        inline_spans(text, paragraph, ranges);
    }
}

/// Adds a paragraph's inline spans to `ranges`. A span runs from a row of backticks to the next row
/// of the same length.
fn inline_spans(text: &str, paragraph: Range<usize>, ranges: &mut Vec<Range<usize>>) {
    let mut rows: Vec<Range<usize>> = Vec::new();
    for offset in memchr::memchr_iter(b'`', &text.as_bytes()[paragraph.clone()]) {
        let at = paragraph.start + offset;
        match rows.last_mut() {
            Some(row) if row.end == at => row.end += 1,
            _ => rows.push(at..at + 1),
        }
    }

    // For each row, the index of the next one of the same length.
    let mut closers = vec![None; rows.len()];
    let mut next_of_length = HashMap::default();
    for (index, row) in rows.iter().enumerate().rev() {
        closers[index] = next_of_length.insert(row.len(), index);
    }

    let mut index = 0;
    while index < rows.len() {
        if let Some(closer) = closers[index] {
            ranges.push(rows[index].start..rows[closer].end);
            index = closer;
        }
        index += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code_in(text: &str) -> Vec<&str> {
        find(text).into_iter().map(|range| &text[range]).collect()
    }

    #[test]
    fn fences_and_spans_are_found() {
        assert_eq!(code_in("a `b` c ``d`e`` f"), ["`b`", "``d`e``"]);
        assert_eq!(
            code_in("a\n````md\n```\nb\n````\nc `d`"),
            ["````md\n```\nb\n````\n", "`d`"]
        );
        assert_eq!(code_in("a\n\n    b\n\nc\n    d"), ["    b\n"]);
        assert_eq!(code_in("a\n~~~\nnever closed"), ["~~~\nnever closed"]);
    }

    #[test]
    fn a_stray_backtick_does_not_reach_into_the_next_paragraph() {
        assert_eq!(code_in("a ` b\n\nc ` d"), [""; 0]);
    }
}
