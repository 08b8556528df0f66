use a2alab_check::rules;

use crate::support::{Lab, millis, rules as fired, with_enough_time};

/// The faults that take from 6 to 21 seconds. Unit tests play them on a simulated clock.
const SLOW: [&str; 3] = ["slow-first-content", "slow-total", "stall"];

#[test]
fn every_fault_is_found_over_real_http() {
    let lab = Lab::new();
    lab.write("team.yaml", "required_artifacts: [answer]");
    let about_agents = rules::ALL.iter().filter(|rule| {
        !matches!(
            rule.group,
            rules::Group::Requests | rules::Group::Conversations | rules::Group::Hops
        ) && rule.scope.includes(None)
    });
    for rule in about_agents
        .map(|rule| rule.id)
        .filter(|id| !SLOW.contains(id))
    {
        let mock = lab.mock(&["--fault", rule]);
        let conventions: &[&str] = if rule == "required-artifact-missing" {
            &["--conventions", "team.yaml"]
        } else {
            &[]
        };
        let run = lab
            .run(&[&["trace", &mock.url, "hi", "-o", "json"], conventions].concat())
            .first_run();
        assert_eq!(fired(&run), [rule]);
    }
}

#[test]
fn delay_paces_the_chunks_and_limits_can_be_tightened() {
    let lab = Lab::new();

    let limits = [
        "--max-first-content",
        "50ms",
        "--max-gap",
        "50ms",
        "--max-total",
        "200ms",
    ];
    // A client that falls behind reads several chunks at once, and sees no gap between them.
    let run = with_enough_time("the chunks to arrive apart", |delay| {
        let mock = lab.mock(&["--chunks", "3", "--delay", &millis(delay)]);
        let run = lab
            .run(&[&["trace", &mock.url, "-o", "json"][..], &limits].concat())
            .exits(0)
            .first_run();
        (run["metrics"]["longest_gap_ms"].as_f64() > Some(50.0)).then_some(run)
    });
    assert_eq!(run["answer"], "chunk-1 chunk-2 chunk-3 ");
    assert!(SLOW.iter().all(|rule| fired(&run).contains(rule)), "{run}");
}

#[test]
fn impossible_settings_are_refused() {
    let lab = Lab::new();
    lab.run(&["mock", "--fault", "final-flag", "--a2a-version", "1.0"])
        .exits(2)
        .says_on_stderr("only on A2A 0.2 and 0.3");
    let taken = lab.mock(&[]);
    lab.run(&["mock", "--port", taken.url.rsplit(':').next().unwrap()])
        .exits(2)
        .says_on_stderr("choose another --port");
}

#[cfg(unix)]
#[test]
fn it_stops_cleanly_on_either_signal() {
    for signal in ["INT", "TERM"] {
        let mock = Lab::new().mock(&[]);
        mock.process.signal(signal);
        mock.process.finish().exits(0);
    }
}

#[test]
fn a_blank_token_does_not_leave_a_server_open() {
    for [command, flag] in [
        ["mock", "--token"],
        ["serve", "--token"],
        ["mock-llm", "--api-key"],
    ] {
        Lab::new()
            .run(&[command, "--port", "0", flag, ""])
            .exits(2)
            .says_on_stderr("it is blank");
    }
}
