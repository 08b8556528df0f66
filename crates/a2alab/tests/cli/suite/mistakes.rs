//! Suites that are wrong, and suites as people save them.

use super::{scripted_suite, test};
use crate::support::Lab;

#[test]
fn a_mistake_is_shown_at_its_line_before_anything_runs() {
    for (case, said) in [
        (
            "{name: b, send: hi, expect: {anwser: {equals: x}}}",
            "did you mean `answer`?",
        ),
        (
            "{name: b, send: hi, expect: {state: complete}}",
            "this is no state",
        ),
        (
            "{name: b, send: hi, expect: {answer: {regex: '('}}}",
            "unclosed",
        ),
        (
            "{name: b, send: hi, expect: {data: [path: city]}}",
            "position",
        ),
        ("{name: b, send: hi, allow: stal}", "stall"),
        (
            "{name: b, send: '${desk.ulr}'}",
            "did you mean \"desk.url\"?",
        ),
        ("{name: b, send: '${env.NOT_SET}'}", "NOT_SET is not set"),
        ("{name: b, steps: [restart: other]}", "no service \"other\""),
        ("{name: b, steps: [probe: cancle]}", "cancel"),
        (
            "{name: b, steps: [{send: hi, get_task: true}]}",
            "exactly one of",
        ),
        ("{name: b}", "either `send`"),
        ("{name: a, send: hi}", "an earlier case has this name"),
    ] {
        let lab = scripted_suite(&format!("  - {{name: a, send: hi}}\n  - {case}"));
        let done = test(&lab, &[])
            .exits(2)
            .says_on_stderr("a2alab.yaml:4")
            .says_on_stderr(said);
        assert_eq!(done.stdout, "");
    }
}

#[test]
fn a_mistake_in_an_inline_script_has_its_line_too() {
    let lab = Lab::new();
    lab.write(
        "a2alab.yaml",
        "services:\n  a:\n    mock:\n      replies:\n        - stpes: []\ncases: []",
    );
    test(&lab, &[])
        .exits(2)
        .says_on_stderr("a2alab.yaml:5")
        .says_on_stderr("did you mean `steps`?");
}

#[test]
fn nothing_to_run_is_an_error() {
    test(&scripted_suite("  []"), &[])
        .exits(2)
        .says_on_stderr("has no cases");
    let lab = Lab::new();
    test(&lab, &[]).exits(2).says_on_stderr("a2alab init");
    test(&lab, &["."]).exits(2).says_on_stderr("holds no suite");
    test(
        lab.write("a2alab.yaml", "cases: [{name: a, send: hi}]"),
        &[],
    )
    .exits(2)
    .says_on_stderr("names no agent");
    test(lab.write("a2alab.yaml", "version: 2"), &[])
        .exits(2)
        .says_on_stderr("upgrade");
}

#[test]
fn a_suite_from_a_windows_editor_reads_the_same() {
    let lab = scripted_suite(
        "  - name: blåbær\n    send: |-\n      hi\n    expect: {answer: {equals: Hei}}\n",
    );
    let text = format!("\u{feff}{}", lab.read("a2alab.yaml").replace('\n', "\r\n"));
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        test(lab.write("a2alab.yaml", bytes), &[])
            .exits(1)
            .says("blåbær")
            .says("6 |     expect:")
            .says("\"Hello!\"");
    }
}

#[test]
fn a_variable_that_no_suite_uses_is_refused() {
    let lab = Lab::new();
    lab.write(
        "a2alab.yaml",
        "vars: {mode: a}\nservices: {agent: {mock: {replies: [steps: [say: Hello]]}}}\ncases: [{name: a, send: '${mode}'}]",
    );
    lab.run(&["test", "--var", "mod=b"])
        .exits(2)
        .says_on_stderr("did you mean `mode`?");
    lab.run(&["test", "--var", "mode=b"]).exits(0);
}
