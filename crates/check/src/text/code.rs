//! Finds Markdown code, in which a marker or a tag is an example rather than a leak.

use std::cell::OnceCell;
use std::ops::Range;

use foldhash::HashMap;
use regex::bytes::Regex;

/// The fenced blocks and inline spans of a text, worked out when first asked for.
pub struct Code<'a> {
    text: &'a str,
    ranges: OnceCell<Vec<Range<usize>>>,
}

impl<'a> Code<'a> {
    pub fn of(text: &'a str) -> Self {
        Self {
            text,
            ranges: OnceCell::new(),
        }
    }

    /// The block or span that holds the byte at `offset`.
    pub fn around(&self, offset: usize) -> Option<&Range<usize>> {
        let ranges = self.ranges.get_or_init(|| find(self.text));
        ranges
            .get(ranges.partition_point(|range| range.end <= offset))
            .filter(|range| range.contains(&offset))
    }
}

/// The matches of `pattern` that do not start in code.
pub fn matches_outside<'a>(
    pattern: &'a Regex,
    text: &'a str,
) -> impl Iterator<Item = Range<usize>> {
    let code = Code::of(text);
    pattern
        .find_iter(text.as_bytes())
        .map(|found| found.range())
        .filter(move |range| code.around(range.start).is_none())
}

fn find(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut open_fence: Option<(usize, &str)> = None;
    let (mut offset, mut paragraph_start) = (0, 0);
    for line in text.split_inclusive('\n') {
        let end = offset + line.len();
        match (open_fence, fence_of(line)) {
            (Some((start, opener)), Some(fence))
                if fence.starts_with(opener) && line.trim() == fence =>
            {
                ranges.push(start..end);
                (open_fence, paragraph_start) = (None, end);
            }
            (None, fence) if fence.is_some() || line.trim().is_empty() => {
                inline_spans(text, paragraph_start..offset, &mut ranges);
                (open_fence, paragraph_start) = (fence.map(|fence| (offset, fence)), end);
            }
            _ => {}
        }
        offset = end;
    }
    match open_fence {
        Some((start, _)) => ranges.push(start..text.len()),
        None => inline_spans(text, paragraph_start..text.len(), &mut ranges),
    }
    ranges
}

fn fence_of(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let mark = line
        .chars()
        .next()
        .filter(|first| matches!(first, '`' | '~'))?;
    let (fence, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (fence.len() >= 3 && !rest.contains('`')).then_some(fence)
}

/// A span runs from a row of backticks to the next row of the same length.
fn inline_spans(text: &str, paragraph: Range<usize>, ranges: &mut Vec<Range<usize>>) {
    let mut rows: Vec<Range<usize>> = Vec::new();
    for at in memchr::memchr_iter(b'`', &text.as_bytes()[paragraph.clone()])
        .map(|at| paragraph.start + at)
    {
        match rows.last_mut() {
            Some(row) if row.end == at => row.end += 1,
            _ => rows.push(at..at + 1),
        }
    }
    let mut next_of_length = HashMap::default();
    let mut closers: Vec<_> = rows
        .iter()
        .enumerate()
        .rev()
        .map(|(i, row)| next_of_length.insert(row.len(), i))
        .collect();
    closers.reverse();
    let mut index = 0;
    while let Some(closer) = closers.get(index) {
        ranges.extend(closer.map(|closer| rows[index].start..rows[closer].end));
        index = closer.unwrap_or(index) + 1;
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
        assert_eq!(code_in("a\n~~~\nnever closed"), ["~~~\nnever closed"]);
    }

    #[test]
    fn a_stray_backtick_does_not_reach_into_the_next_paragraph() {
        assert_eq!(code_in("a ` b\n\nc ` d"), [""; 0]);
    }
}
