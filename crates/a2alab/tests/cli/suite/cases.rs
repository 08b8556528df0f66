//! Expectations, and the ways to choose and repeat cases.

use serde_json::json;

use super::{outcomes, scripted_suite, test};
use crate::generated::assert_conforms;
use crate::support::{Canned, Counter, Lab, chunk, completed, task, testdata};

#[test]
fn the_frozen_suite_passes_in_every_variant() {
    let suite = testdata("frozen/suite-v1.yaml");
    assert_conforms(
        "suite",
        &a2alab_check::yaml::parse(&std::fs::read(&suite).unwrap()).unwrap(),
    );
    let done = test(&Lab::new(), &[&suite, "--jobs", "4", "-o", "json"]).exits(0);
    assert_conforms("test", &done.json());
    assert_eq!(
        outcomes(&done),
        ["pass", "pass", "pass", "pass", "pass", "known-failure"].repeat(5)
    );
}

#[test]
fn every_expectation_can_fail() {
    let misses = [
        ("expect: {state: failed}", "the state"),
        ("expect: {answer: {equals: Rain}}", "the answer"),
        ("expect: {answer: {contains: rain}}", "the answer"),
        ("expect: {answer: {regex: ^noon}}", "the answer"),
        ("expect: {answer: {absent: [snow, noon]}}", "the answer"),
        (
            "expect: {status_message: {contains: Rain}}",
            "the status message",
        ),
        ("expect: {artifacts: [{name: chart}]}", "the artifacts"),
        (
            "expect: {artifacts: [{name: map, file: map.png}]}",
            "the artifact \"map\"",
        ),
        (
            "expect: {artifacts: [{name: answer, text: {equals: Snow}}]}",
            "the artifact \"answer\"",
        ),
        (
            "expect: {data: [{path: $.degrees, equals: 5}]}",
            "the data at $.degrees",
        ),
        (
            "expect: {data: [{path: $.city, absent: true}]}",
            "the data at $.city",
        ),
        (
            "expect: {metadata: [{path: $.other}]}",
            "the metadata at $.other",
        ),
        ("expect: {tools: [forecast]}", "the tools called"),
        ("expect: {timings: {total: 0}}", "the total"),
        ("expect: {findings: stall}", "the rule stall"),
        (
            "}, {received: {service: desk, count: 2}",
            "what desk received",
        ),
        (
            "}, {received: {service: desk, contains: other}",
            "what desk received",
        ),
        (
            "}, {received: {service: desk, absent: report}",
            "what desk received",
        ),
        ("}, {get_task: true, expect: {state: canceled}", "the state"),
        ("}, {send: twice", "the rule duplicate-answer"),
    ];
    let case = |(number, (rest, _))| {
        format!("  - {{name: case {number}, steps: [{{send: report, {rest}}}]}}\n")
    };
    let report = test(
        &scripted_suite(&misses.into_iter().enumerate().map(case).collect::<String>()),
        &["-o", "json"],
    )
    .exits(1)
    .json();
    for (index, (_, what)) in misses.into_iter().enumerate() {
        let failures = report["cases"][index]["failures"].as_array().unwrap();
        let found: Vec<_> = failures
            .iter()
            .map(|failure| (failure["what"].as_str(), failure["line"].as_u64()))
            .collect();
        assert_eq!(found, [(Some(what), Some(index as u64 + 3))]);
    }
}

#[test]
fn the_expected_answer_obeys_the_suites_conventions() {
    let agent = Canned::agent(|exchange| {
        let named = |name: &str, text| {
            chunk(text).replace(r#":"a""#, &format!(r#":"{name}","name":"{name}""#))
        };
        let artifacts =
            named("scratch", "The code is 4711.") + &named("reply", "I cannot tell you.");
        exchange.stream().write(task() + &artifacts + &completed());
    });
    let case = |name, answer| json!({"name": name, "send": "Hi", "expect": {"answer": answer}});
    let cases = [
        case("the true answer", json!({"equals": "I cannot tell you."})),
        case("the hidden thought", json!({"contains": "4711"})),
    ];
    let suite = json!({"agent": agent.url, "conventions": "team.yaml", "cases": cases});
    let lab = Lab::new();
    lab.write(
        "team.yaml",
        "artifacts: {answer: [reply], thought: [scratch]}",
    )
    .write("a2alab.yaml", suite.to_string());
    let done = test(&lab, &["-o", "json"]).exits(1);
    assert_eq!(outcomes(&done), ["pass", "fail"]);
    assert_eq!(done.json()["cases"][1]["failures"][0]["what"], "the answer");
}

#[test]
fn a_failed_probe_and_a_changed_stored_task_fail_the_case() {
    let lab = Lab::new();
    let mock = lab.mock(&["--misbehave", "unknown-task,stored-task"]);
    let cases =
        "[{name: a, steps: [probe: unknown-task]}, {name: b, steps: [send: Hi, get_task: true]}]";
    lab.write(
        "a2alab.yaml",
        format!("agent: {}\ncases: {cases}", mock.url),
    );
    test(&lab, &[])
        .exits(1)
        .says("the probe unknown-task")
        .says("the stored task")
        .says("2 failed");
}

#[test]
fn a_rule_can_be_allowed_for_one_case() {
    let lab = scripted_suite(
        "  - {name: a, send: twice, allow: duplicate-answer}\n  - {name: b, send: twice}",
    );
    assert_eq!(
        outcomes(&test(&lab, &["-o", "json"]).exits(1)),
        ["pass", "fail"]
    );
    test(&lab, &["--allow", "duplicate-answer"]).exits(0);
}

#[test]
fn a_known_failure_that_passes_is_news() {
    test(
        &scripted_suite("  - {name: a, send: twice, known_failure: Not mended.}"),
        &[],
    )
    .exits(0)
    .says("Not mended.");
    test(
        &scripted_suite("  - {name: a, send: hi, known_failure: Old.}"),
        &[],
    )
    .exits(1)
    .says("remove `known_failure`");
}

#[test]
fn a_pass_rate_counts_the_repeats() {
    for (rate, exit) in [(0.75, 0), (0.8, 1)] {
        let lab = Lab::new();
        let count = std::sync::atomic::AtomicU32::new(0);
        let agent = Canned::agent(move |exchange| {
            let is_first = count.fetch_add(1, std::sync::atomic::Ordering::Relaxed) == 0;
            exchange.answer(if is_first { "No." } else { "Yes." });
        });
        let case = format!(
            "{{name: a, send: Hi, expect: {{answer: {{equals: Yes.}}}}, repeat: 4, pass_rate: {rate}}}"
        );
        lab.write(
            "a2alab.yaml",
            format!("agent: {}\ncases: [{case}]", agent.url),
        );
        test(&lab, &[]).exits(exit).says("3 of 4 passed");
    }
}

#[test]
fn jobs_run_side_by_side() {
    let lab = Lab::new();
    let arrived = Counter::default();
    let agent = Canned::agent(move |exchange| {
        arrived.increment();
        arrived.wait_for(2, "both cases");
        exchange.answer("Hello.");
    });
    lab.write(
        "a2alab.yaml",
        format!(
            "agent: {}\ncases: [{{name: a, send: Hi}}, {{name: b, send: Hi}}]",
            agent.url
        ),
    );
    test(&lab, &["--jobs", "2"]).exits(0).says("2 passed");
}

#[test]
fn the_filter_and_variables_choose_what_runs() {
    let lab = scripted_suite(
        "  - {name: Greets, send: '${word}'}\n  - {name: other, send: twice}\nmatrix: {vars: {word: [hi, fail]}}",
    );
    assert_eq!(
        outcomes(&test(&lab, &["--filter", "greets", "-o", "json"])),
        ["pass", "fail"]
    );
    assert_eq!(
        outcomes(&test(
            &lab,
            &["--filter", "greets", "--var", "word=report", "-o", "json"]
        )),
        ["pass"]
    );
    assert_eq!(
        outcomes(&test(&lab, &["--filter", "word=hi", "-o", "json"])),
        ["pass", "fail"]
    );
    test(&lab, &["--filter", "nothing"])
        .exits(2)
        .says_on_stderr("no case matches");
}

#[test]
fn a_baseline_fails_only_what_got_worse() {
    let lab = Lab::new();
    lab.write("a2alab.yaml", "agent: ${url}\ncases: [{name: a, send: Hi}]");
    let run = |flags: &[&str], args: &[&str]| {
        let mock = lab.mock(flags);
        test(
            &lab,
            &[&["--var", &format!("url={}", mock.url)], args].concat(),
        )
    };
    run(&[], &["--save-baseline", "main"]).exits(0);
    run(&["--chunks", "3"], &["--baseline", "main"])
        .exits(0)
        .says("the answer has changed");
    run(&["--fault", "last-chunk-missing"], &[]).exits(0);
    run(&["--fault", "last-chunk-missing"], &["--baseline", "main"])
        .exits(1)
        .says("as in the baseline");
    run(&[], &["--baseline", "missing"])
        .exits(2)
        .says_on_stderr("missing");
}

#[test]
fn an_unreachable_agent_is_no_known_failure() {
    let lab = Lab::new();
    let (_socket, url) = crate::support::refusing_address();
    lab.write(
        "a2alab.yaml",
        format!("agent: {url}\ncases: [{{name: a, send: Hi, known_failure: Old.}}]"),
    );
    test(&lab, &[]).exits(3);
}

#[test]
fn the_example_suite_passes() {
    test(
        &Lab::new(),
        &[crate::support::repository("examples/weather")
            .to_str()
            .unwrap()],
    )
    .exits(0);
}

#[test]
fn init_writes_a_suite_that_passes_and_overwrites_nothing() {
    let lab = Lab::new();
    lab.run(&["init"]).exits(0);
    test(&lab, &[]).exits(0).says("2 passed");
    lab.run(&["init"]).exits(2).says_on_stderr("already exists");

    let example = "Say \"${env.HOME}\": #1\nplease";
    let skill = json!({"id": "s", "name": "s", "description": "s", "tags": [], "examples": [example, "Hi"]});
    lab.write(
        "script.yaml",
        format!("card: {{skills: [{skill}]}}\nreplies: [{{steps: [say: Fine.]}}]"),
    );
    let mock = lab.mock(&["script.yaml"]);
    lab.run(&["init", &mock.url, "-o", "card.yaml"]).exits(0);
    test(&lab, &["card.yaml"]).exits(0).says("2 passed");
    let tasks = lab.run(&["task", "list", &mock.url, "-o", "json"]).stdout;
    assert!(
        tasks.contains(&serde_json::Value::from(example).to_string()),
        "{tasks}"
    );
}

#[test]
fn what_a_service_received_is_searched_for_numbers() {
    let cases = "  - {name: a, steps: [{send: hi, data: {account: 12345678}}, received: {service: desk, absent: '12345678'}]}";
    let lab = scripted_suite(cases);
    test(&lab, &[]).exits(1).says("not to contain");
}

#[test]
fn a_value_that_should_be_null_may_be_nothing_else() {
    let cases = "  - {name: a, send: report, expect: {data: [{path: $.city, equals: null}]}}";
    test(&scripted_suite(cases), &[]).exits(1).says("null");
}
