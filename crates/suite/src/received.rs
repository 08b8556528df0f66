//! Checks the requests that a service has received against a step's `received`.

use a2alab_capture::mask::Mask;
use a2alab_check::count_of;
use a2alab_wire::event::Usage;

use crate::file::{ReceivedCheck, TokenLimits};
use crate::report::{Mismatch, quoted};
use crate::variables::Variables;

const UNREAD_BODIES: &str = "a2alab has no reader for this API, so only its URLs can be searched";

/// One request to a service.
#[derive(Clone)]
pub(crate) struct ReceivedRequest {
    pub text: String,
    /// Its body is not in the text, since it is for an API that has no reader.
    pub lacks_body: bool,
    /// The tokens that it cost, if those are known.
    pub usage: Option<Usage>,
}

impl ReceivedRequest {
    /// A tap has masked the credentials in it, so one of those is known only by its length.
    fn holds(&self, text: &str, mask: &Mask) -> bool {
        let is_whole = |(start, masked): (usize, &str)| {
            !self.text[..start].ends_with('*')
                && !self.text[start + masked.len()..].starts_with('*')
        };
        self.text.contains(text) || self.text.match_indices(&mask.text(text)).any(is_whole)
    }
}

/// Lists the ways in which a service's requests differ from what is expected.
///
/// `requests` is `None` if the service keeps no journal and has no tap.
pub(crate) fn check(
    check: &ReceivedCheck,
    requests: Option<&[ReceivedRequest]>,
    variables: &Variables,
    mask: &Mask,
) -> Vec<Mismatch> {
    let service = &check.service;
    let mut what = format!("what {} received", service.value);
    if let Some(caller) = &check.from {
        what += &format!(" from {}", caller.value);
    }
    let Some(requests) = requests else {
        return vec![Mismatch::new(
            service.line,
            what,
            "a journal",
            "a replay keeps none",
        )];
    };

    let actual_count = count_of(requests.len(), "request");
    let mut mismatches = Vec::new();
    match &check.count {
        Some(count) if count.value != requests.len() => {
            let expected = count_of(count.value, "request");
            mismatches.push(Mismatch::new(count.line, &what, expected, &actual_count));
        }
        None if requests.is_empty() && check.max_count.is_none() => {
            mismatches.push(Mismatch::new(
                service.line,
                &what,
                "a request",
                &actual_count,
            ));
        }
        _ => {}
    }

    if let Some(most) = check
        .max_count
        .as_ref()
        .filter(|most| requests.len() > most.value)
    {
        let expected = format!("at most {}", count_of(most.value, "request"));
        mismatches.push(Mismatch::new(most.line, &what, expected, &actual_count));
    }
    mismatches.extend(check_tokens(&check.max_tokens, requests, &what));

    let find = |text: &str| requests.iter().find(|request| request.holds(text, mask));
    let lacks_bodies = requests.iter().any(|request| request.lacks_body);
    let describe = |example: Option<&ReceivedRequest>| match example {
        Some(request) => format!("{actual_count}, such as {}", quoted(&request.text)),
        None => actual_count.clone(),
    };
    for template in &check.contains.0 {
        let text = variables.fill_checked(template);
        if find(&text).is_none() {
            let expected = format!("to contain {}", quoted(&text));
            let actual = if lacks_bodies {
                UNREAD_BODIES.to_owned()
            } else {
                describe(requests.last())
            };
            mismatches.push(Mismatch::new(template.line, &what, expected, actual));
        }
    }
    for template in &check.absent.0 {
        let text = variables.fill_checked(template);
        let actual = match find(&text) {
            Some(request) => describe(Some(request)),
            None if lacks_bodies => UNREAD_BODIES.to_owned(),
            None => continue,
        };
        let expected = format!("not to contain {}", quoted(&text));
        mismatches.push(Mismatch::new(template.line, &what, expected, actual));
    }
    mismatches
}

/// Holds the tokens of `requests` to the limits. A count that is not known meets no limit.
fn check_tokens(limits: &TokenLimits, requests: &[ReceivedRequest], what: &str) -> Vec<Mismatch> {
    let sum = |count: fn(Usage) -> Option<u64>| {
        let mut counts = requests.iter().map(|request| count(request.usage?));
        counts.try_fold(0_u64, |sum, count| Some(sum.saturating_add(count?)))
    };
    let input = sum(|usage| usage.input_tokens);
    let output = sum(|usage| usage.output_tokens);
    let total = input
        .zip(output)
        .map(|(input, output)| input.saturating_add(output));

    let mut mismatches = Vec::new();
    for (limit, actual, unit) in [
        (&limits.input, input, "input token"),
        (&limits.output, output, "output token"),
        (&limits.total, total, "token"),
    ] {
        let Some(limit) = limit else { continue };
        let actual = match actual {
            Some(actual) if actual <= limit.value => continue,
            Some(actual) => count_of(actual, unit),
            None => "a reply did not report its tokens; a chat stream does so only with stream_options.include_usage".to_owned(),
        };
        let expected = format!("at most {}", count_of(limit.value, unit));
        mismatches.push(Mismatch::new(limit.line, what, expected, actual));
    }
    mismatches
}

#[test]
fn a_credential_is_found_although_it_is_masked() {
    let mask = Mask::from_iter(["key-12345", "longer-key-12345"]);
    let request = ReceivedRequest {
        text: mask.text("use longer-key-12345 now"),
        lacks_body: false,
        usage: None,
    };
    assert!(request.holds("use longer-key-12345", &mask));
    let request = ReceivedRequest {
        text: "use ************ now".to_owned(),
        ..request
    };
    assert!(!request.holds("key-12345", &mask));
}
