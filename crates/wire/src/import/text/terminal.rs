//! Removes what a terminal session adds to a response: colours, commands, and curl's standard error.
//!
//! Each pattern needs a raw control byte or the start of a line, or counts only once the file has
//! shown its tool. So none matches inside a JSON string.

use std::borrow::Cow;

use super::lines::{self, Line};
use super::notes::Notes;

/// The most lines that one shell command goes on for.
const MAX_COMMAND_LINES: usize = 200;

pattern!(
    COLOUR,
    r"\x1b(\[[0-9;?]*[A-Za-z]|\][^\x07\x1b]*(\x07|\x1b\\))"
);
pattern!(COLOUR_OUTSIDE_STRINGS, r#"^[^"]*\x1b\["#);
pattern!(
    METER_HEADING,
    r" *(% Total +% Received % Xferd .*Current|Dload +Upload +Total +Spent +Left +Speed)\r?\n"
);
// The last column has a fixed width, and the body may go on right after it. The second form is for
// a meter with other widths, or one that was copied from the screen.
pattern!(
    METER,
    r"(^|\r) *\d{1,3}( +[\d.]+[kMGTP]?){7}( +[\d:-]{7,8}){3} [ \d.]{4}[\dkMGTP]|(^|\r) *\d{1,3}( +[\d.:-]+[kMGTPdh]?){8,11}|\r[ #=O-]{60,}(\d+\.\d%)?"
);
pattern!(BAR, r"\r[ #]{60,}\d+\.\d%");
pattern!(
    VERBOSE_HEAD,
    r"^([\d:.]{15} )?(< HTTP/[\d.]+ \d{3}|> [A-Z]+ \S+ HTTP/)"
);
pattern!(VERBOSE_PREFIX, r"^([\d:.]{15} )?[<>]( |\b|$)");
pattern!(
    VERBOSE_REMARK,
    r"^([\d:.]{15} )?\* .*\n?|([\d:.]{15} )?([{}] \[\d+ bytes data\]|\* (Connection #\d+ to host \S+ left intact|Closing connection( #?\d+)?|TLSv1\.\d \((IN|OUT)\), [\w ,()]+:))\r?\n"
);
pattern!(CURL_ERROR, r#"curl: \(\d+\) [^"\r\n]*\r?\n"#);
pattern!(
    COMMAND,
    r#"^([^{}"]{0,120}([$%#>]|❯|➜) +)?(curl(\.exe)?|https?|xh|Invoke-\w+) +\S"#
);
// A JSON reply has no line break at its end, so whatever is printed next shares its line.
pattern!(
    AFTER_REPLY,
    r#"^(?:\{.*)?\}(HTTP/[\d.]+ \d{3}[^"]*|[^{}"]*(?:[$%#>]|❯)( +(curl|https?) .*)? *|\d{3})\r?\n?$"#
);

/// A file without what the terminal added.
pub(super) struct Cleaned<'a> {
    pub lines: Vec<Line<'a>>,
    /// What curl said when it gave up.
    pub curl_error: Option<String>,
}

pub(super) fn clean<'a>(mut lines: Vec<Line<'a>>, notes: &mut Notes) -> Cleaned<'a> {
    // An escape character that only strings hold is the agent's.
    let is_coloured = |line: &Line<'_>| {
        memchr::memchr(0x1b, &line.text).is_some() && COLOUR_OUTSIDE_STRINGS.is_match(&line.text)
    };
    if lines.iter().any(is_coloured) {
        notes.leave_out("terminal colours");
        for line in &mut lines {
            remove(&COLOUR, line);
        }
    }
    if any_matches(&METER_HEADING, &lines) || any_matches(&BAR, &lines) {
        notes.leave_out("curl's progress meter");
        remove_meter(&mut lines);
    }
    if any_matches(&VERBOSE_HEAD, &lines) {
        notes.leave_out("the remarks of `curl -v`");
        remove_verbose_marks(&mut lines);
    }
    let curl_error = take_curl_error(&mut lines);
    if curl_error.is_some() {
        notes.leave_out("curl's error message");
    }
    let lines = remove_commands(split_after_replies(lines::regroup(lines)), notes);
    Cleaned { lines, curl_error }
}

fn any_matches(pattern: &regex::bytes::Regex, lines: &[Line<'_>]) -> bool {
    lines.iter().any(|line| pattern.is_match(&line.text))
}

/// Removes every match from a line. Returns whether there was one.
fn remove(pattern: &regex::bytes::Regex, line: &mut Line<'_>) -> bool {
    match pattern.replace_all(&line.text, &b""[..]) {
        Cow::Borrowed(_) => false,
        Cow::Owned(text) => {
            line.rewrite(text);
            true
        }
    }
}

/// curl redraws its meter after a carriage return, and ends the last one of a call with a line break.
fn remove_meter(lines: &mut [Line<'_>]) {
    let mut is_last_of_call = true;
    for line in lines.iter_mut().rev() {
        let last_meter = METER.find_iter(&line.text).last();
        let meter_ends_line = last_meter.is_some_and(|meter| meter.end() >= line.content().len());
        let begins_call = remove(&METER_HEADING, line);
        if remove(&METER, line) && std::mem::take(&mut is_last_of_call) && meter_ends_line {
            line.truncate(line.content().len());
        }
        is_last_of_call |= begins_call;
    }
}

/// Leaves the request and the response head as they were sent, and removes curl's other lines.
fn remove_verbose_marks(lines: &mut [Line<'_>]) {
    let mut is_in_head = false;
    for line in lines {
        is_in_head |= VERBOSE_HEAD.is_match(&line.text);
        if is_in_head && let Some(prefix) = VERBOSE_PREFIX.find(line.content()) {
            line.strip(prefix.end());
            is_in_head = !line.is_blank();
        } else {
            remove(&VERBOSE_REMARK, line);
        }
    }
}

fn take_curl_error(lines: &mut [Line<'_>]) -> Option<String> {
    let mut last = None;
    for line in lines {
        if let Some(error) = CURL_ERROR.find(&line.text) {
            last = Some(String::from_utf8_lossy(error.as_bytes().trim_ascii()).into_owned());
            line.truncate(error.start());
        }
    }
    last
}

/// Gives a line of its own to what follows a JSON reply.
fn split_after_replies(lines: Vec<Line<'_>>) -> Vec<Line<'_>> {
    let mut split = Vec::with_capacity(lines.len());
    for mut line in lines {
        let may_have_more = (line.starts_with("{") || line.starts_with("}"))
            && !matches!(line.content().last(), Some(b'}' | b','));
        if may_have_more
            && let Some(start) = AFTER_REPLY
                .captures(&line.text)
                .and_then(|found| Some(found.get(1)?.start()))
        {
            let mut reply = line.clone();
            reply.truncate(start);
            reply.close();
            split.push(reply);
            line.strip(start);
        }
        split.push(line);
    }
    split
}

fn remove_commands<'a>(lines: Vec<Line<'a>>, notes: &mut Notes) -> Vec<Line<'a>> {
    let mut kept = Vec::with_capacity(lines.len());
    let mut follows_request = false;
    let mut lines = lines.into_iter();
    while let Some(mut line) = lines.next() {
        if line.starts_with("data:") || !COMMAND.is_match(&line.text) {
            line.follows_request = std::mem::take(&mut follows_request);
            kept.push(line);
            continue;
        }
        notes.leave_out("the shell command");
        follows_request = true;
        let further = continuation_length(&line, lines.as_slice());
        if let Some(last) = further.checked_sub(1) {
            lines.nth(last);
        }
    }
    kept
}

/// How many of the `following` lines belong to the command that starts on `first`.
fn continuation_length(first: &Line<'_>, following: &[Line<'_>]) -> usize {
    let mut quote = None;
    let lines = std::iter::once(first).chain(following);
    for (index, line) in lines.take(MAX_COMMAND_LINES).enumerate() {
        if line.starts_with("data:") {
            break;
        }
        for &byte in line.content() {
            match quote {
                None if byte == b'\'' || byte == b'"' => quote = Some(byte),
                Some(open) if byte == open => quote = None,
                _ => {}
            }
        }
        let last = line.text.trim_ascii_end().last();
        if quote.is_none() && !matches!(last, Some(b'\\' | b'`' | b'^')) {
            return index;
        }
    }
    0
}
