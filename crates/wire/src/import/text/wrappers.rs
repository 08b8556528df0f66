//! Takes lines out of what they were pasted or printed in: a Markdown fence, a log, Python's bytes.

use std::collections::HashMap;

use super::lines::{self, Line};
use super::notes::Notes;
use crate::import::printed;

pattern!(FENCE, r"^[ >]*(```|~~~)[^`]*$");
pattern!(
    SIGN_OF_EVENTS,
    r"jsonrpc|(task|context|message|artifact)(Id|_id)|(?m)^[ >]*(data: ?\{|HTTP/1\.1 [45]\d\d)"
);
// The name of a container, as `docker compose logs` or `kubectl logs --prefix` gives it.
pattern!(SERVICE, r"^([\w.-]+ +\||\[pod/[^\]]+\])( |$)");
// The time that a container runtime, a CI service, the system log or `ts` puts before each line.
pattern!(
    TIMESTAMP,
    r"^(\[?(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:?\d\d)?\]?( (stdout|stderr) F)?|[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d( \S+ \S+\[\d+\]:)?)( |$)"
);
pattern!(BYTES, r#"^(?:[^{}"']*[ \[])?b(['"])"#);

/// Keeps only what the fences hold, if any of them holds events.
pub(super) fn unfence<'a>(lines: Vec<Line<'a>>, notes: &mut Notes) -> Vec<Line<'a>> {
    let is_fence = |line: &Line<'_>| FENCE.is_match(line.content());
    let blocks = || lines.split(is_fence).skip(1).step_by(2);
    let has_events = |block: &&[Line<'_>]| SIGN_OF_EVENTS.is_match(&lines::joined(block));
    if !blocks().any(|block| has_events(&block)) {
        return lines;
    }
    notes.leave_out("the text around the Markdown fence");
    let openings = lines.iter().filter(|line| is_fence(line)).step_by(2);
    let mut kept = Vec::new();
    for (opening, block) in openings
        .zip(blocks())
        .filter(|(_, block)| has_events(block))
    {
        let margin = |line: &Line<'_>| {
            let is_margin = |byte: &&u8| matches!(byte, b' ' | b'>');
            line.text.iter().take_while(is_margin).count()
        };
        for line in block {
            let mut line = line.clone();
            line.strip(margin(opening).min(margin(&line)));
            kept.push(line);
        }
    }
    kept
}

/// Removes the prefixes of a container's log, and returns the lines of each container apart.
pub(super) fn split_log<'a>(lines: Vec<Line<'a>>, notes: &mut Notes) -> Vec<Vec<Line<'a>>> {
    let is_prefixed =
        |line: &&Line<'_>| SERVICE.is_match(line.content()) || TIMESTAMP.is_match(line.content());
    let written = lines.iter().filter(|line| !line.is_blank());
    if 2 * written.clone().filter(is_prefixed).count() <= written.count() {
        return vec![lines];
    }
    notes.read_as("a log");
    let mut services: Vec<Vec<Line<'a>>> = Vec::new();
    let mut positions = HashMap::new();
    for mut line in lines {
        let name = SERVICE.find(line.content());
        let name = name.map_or(Vec::new(), |name| name.as_bytes().to_vec());
        line.strip(name.len());
        line.strip(TIMESTAMP.find(line.content()).map_or(0, |time| time.end()));
        let name = name.split(|byte| *byte == b' ').next().map(<[u8]>::to_vec);
        let position = *positions.entry(name).or_insert(services.len());
        if position == services.len() {
            services.push(Vec::new());
        }
        services[position].push(line);
    }
    services
}

/// Turns printed bytes, such as `b'data: …'`, into the bytes themselves.
pub(super) fn unquote_bytes<'a>(mut lines: Vec<Line<'a>>, notes: &mut Notes) -> Vec<Line<'a>> {
    let bytes_of = |line: &Line<'_>| {
        let quote = BYTES.captures(line.content())?.get(1)?.start();
        printed::bytes_literals(str::from_utf8(&line.content()[quote - 1..]).ok()?)
    };
    let printed: Vec<_> = lines.iter().map(bytes_of).collect();
    let pieces = || printed.iter().flatten().flatten();
    if !pieces().any(|bytes| SIGN_OF_EVENTS.is_match(bytes)) {
        return lines;
    }
    // `iter_bytes` keeps the line breaks, and `iter_lines` drops them.
    let are_chunks = pieces().any(|bytes| bytes.contains(&b'\n'));
    if are_chunks {
        notes.remark("read as the bytes that Python printed");
    } else {
        notes.read_as("lines of bytes that Python printed");
    }
    let separator: &[u8] = if are_chunks { b"" } else { b"\n" };
    for (line, pieces) in lines.iter_mut().zip(printed) {
        if pieces.is_none() && !line.is_blank() {
            notes.leave_out(super::OTHER_TEXT);
        }
        let mut text = Vec::new();
        for piece in pieces.into_iter().flatten() {
            text.extend(piece);
            text.extend(separator);
        }
        line.rewrite(text);
    }
    lines::regroup(lines)
}
