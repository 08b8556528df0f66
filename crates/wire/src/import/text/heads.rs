//! Cuts a file into responses at their HTTP heads, as `curl -i`, `curl -v` and HTTPie print them.

use std::iter::Peekable;

use a2alab_capture::{Headers, Request, Response, header};

use super::lines::{self, Line};
use super::notes::Notes;

pattern!(STATUS_LINE, r"^(HTTP/\d(?:\.\d)?) +(\d{3})\b");
pattern!(REQUEST_LINE, r"^([A-Z]+) (\S+) HTTP/\d");
pattern!(HEADER, r"^([\w!#$%&'*+.^`|~-]+):(.*)");
pattern!(CHUNK_SIZE, r"^[0-9A-Fa-f]{1,8}\r\n$");

/// A response with its head, or the text before the first head.
#[derive(Default)]
pub(super) struct Section<'a> {
    pub request: Option<Request>,
    pub response: Option<Response>,
    pub body: Vec<Line<'a>>,
}

pub(super) fn split<'a>(lines: Vec<Line<'a>>, notes: &mut Notes) -> Vec<Section<'a>> {
    let mut sections = Vec::new();
    let mut current = Section::default();
    let mut lines = lines.into_iter().peekable();
    while let Some(line) = lines.next() {
        if let Some(mut response) = response_of(&line.text) {
            response.headers = read_headers(&mut lines);
            let mut earlier = std::mem::take(&mut current);
            if earlier.response.is_none() || earlier.is_prelude_to(&response) {
                current.request = earlier.take_request();
                earlier.response = None;
            }
            sections.push(earlier);
            current.response = Some(response);
        } else if let Some(mut request) = request_of(&line.text) {
            request.headers = read_headers(&mut lines);
            if let Some(host) = header(&request.headers, "host") {
                request.url = format!("http://{host}{}", request.url);
            }
            sections.push(std::mem::take(&mut current));
            current.request = Some(request);
        } else {
            current.body.push(line);
        }
    }
    sections.push(current);
    sections.retain(|section| !section.is_tunnel_or_blank());
    for section in &mut sections {
        section.join_chunks(notes);
    }
    sections
}

/// The response that a status line opens, with no headers yet.
pub(in crate::import) fn response_of(line: &[u8]) -> Option<Response> {
    let found = STATUS_LINE.captures(line)?;
    Some(Response {
        at: None,
        http_version: text(&found[1]),
        injected: None,
        status: text(&found[2]).parse().ok()?,
        headers: Vec::new(),
    })
}

pub(in crate::import) fn header_of(line: &[u8]) -> Option<(String, String)> {
    let found = HEADER.captures(line)?;
    Some((text(&found[1]), text(&found[2])))
}

fn request_of(line: &[u8]) -> Option<Request> {
    let found = REQUEST_LINE.captures(line)?;
    Some(Request {
        method: text(&found[1]),
        url: text(&found[2]),
        ..Request::default()
    })
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.trim_ascii()).into_owned()
}

/// Takes the header lines and the blank line after them. A paste may have lost that line.
fn read_headers<'a>(lines: &mut Peekable<impl Iterator<Item = Line<'a>>>) -> Headers {
    let mut headers = Vec::new();
    let is_header = |line: &Line<'_>| !line.starts_with("data:") && HEADER.is_match(&line.text);
    while let Some(line) = lines.next_if(is_header) {
        headers.extend(header_of(&line.text));
    }
    lines.next_if(Line::is_blank);
    headers
}

impl Section<'_> {
    fn is_empty(&self) -> bool {
        self.body.iter().all(Line::is_blank)
    }

    /// Whether this head only leads up to `next`: `100 Continue`, a proxy's reply, a redirect, a
    /// challenge that curl answered, or the same head printed by both `-v` and `-i`.
    fn is_prelude_to(&self, next: &Response) -> bool {
        let status = self.response.as_ref().map_or(0, |head| head.status);
        self.is_empty() && (status < 400 || status == 407 || status == next.status)
    }

    /// Whether this is a proxy's `CONNECT` exchange, or has neither a response head nor a body.
    fn is_tunnel_or_blank(&self) -> bool {
        let is_tunnel = |request: &Request| request.method == "CONNECT";
        self.request.as_ref().is_some_and(is_tunnel) || (self.response.is_none() && self.is_empty())
    }

    /// Takes the request. What stands between its head and the response is its body.
    fn take_request(&mut self) -> Option<Request> {
        let mut request = self.request.take()?;
        if self.response.is_none() {
            request.body = text(&lines::joined(&std::mem::take(&mut self.body)));
        }
        Some(request)
    }

    /// Undoes the chunked transfer coding, which `curl --raw` and packet dumps leave in.
    fn join_chunks(&mut self, notes: &mut Notes) {
        let is_size = |line: &Line<'_>| CHUNK_SIZE.is_match(&line.text);
        let coding = self
            .response
            .as_ref()
            .and_then(|head| head.header("transfer-encoding"));
        if coding.is_none() || !self.body.first().is_some_and(is_size) {
            return;
        }
        notes.leave_out("the sizes of HTTP chunks");
        let mut kept: Vec<Line<'_>> = Vec::new();
        for line in std::mem::take(&mut self.body) {
            match kept.last_mut() {
                None if is_size(&line) => {}
                Some(last) if is_size(&line) && last.text.ends_with(b"\r\n") => {
                    last.truncate(last.content().len());
                }
                _ => kept.push(line),
            }
        }
        self.body = lines::regroup(kept);
    }
}
