//! Checks the requests that a mock has received against a step's `received`.

use a2alab_check::count_of;

use crate::file::ReceivedCheck;
use crate::report::{Mismatch, quoted};
use crate::variables::Variables;

/// Lists the ways in which a mock's requests differ from what is expected.
///
/// `requests` holds the text of each request, or is `None` if the service keeps no journal.
pub(crate) fn check(
    check: &ReceivedCheck,
    requests: Option<&[String]>,
    variables: &Variables,
) -> Vec<Mismatch> {
    let service = &check.service;
    let what = format!("what {} received", service.value);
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
        None if requests.is_empty() => {
            mismatches.push(Mismatch::new(
                service.line,
                &what,
                "a request",
                &actual_count,
            ));
        }
        _ => {}
    }

    let find = |text: &str| requests.iter().find(|request| request.contains(text));
    let describe = |example: Option<&String>| match example {
        Some(request) => format!("{actual_count}, such as {}", quoted(request)),
        None => actual_count.clone(),
    };
    for template in &check.contains.0 {
        let text = variables.fill_checked(template);
        if find(&text).is_none() {
            let expected = format!("to contain {}", quoted(&text));
            let actual = describe(requests.last());
            mismatches.push(Mismatch::new(template.line, &what, expected, actual));
        }
    }
    for template in &check.absent.0 {
        let text = variables.fill_checked(template);
        if let Some(request) = find(&text) {
            let expected = format!("not to contain {}", quoted(&text));
            let actual = describe(Some(request));
            mismatches.push(Mismatch::new(template.line, &what, expected, actual));
        }
    }
    mismatches
}
