//! Signals that come twice, and those other than SIGINT and SIGTERM.

use crate::support::{Canned, Counter, Lab, eventually, task};

/// An agent that opens a task and never ends it. The counter counts the requests that it holds.
fn holding_agent() -> (Canned, Counter) {
    let held = Counter::default();
    let counter = held.clone();
    let agent = Canned::agent(move |exchange| {
        if exchange.head.contains("message:stream") {
            exchange
                .stream()
                .write(task() + &crate::support::chunk("Well,"));
        }
        counter.increment();
        exchange.hold();
    });
    (agent, held)
}

#[test]
fn two_signals_at_once_still_give_the_report() {
    let lab = Lab::new();
    let (agent, held) = holding_agent();
    let trace = lab.start(&["trace", &agent.url, "-o", "json"]);
    held.wait_for(1, "the stream");
    // A stopped process gets both when it goes on.
    for signal in ["STOP", "INT", "TERM", "CONT"] {
        trace.signal(signal);
    }
    let run = trace.finish().exits(130).first_run();
    assert_eq!(run["error"]["kind"], "interrupted");
}

#[test]
fn another_ctrl_c_does_not_wait_for_the_agent() {
    let lab = Lab::new();
    let (agent, held) = holding_agent();
    let mut send = lab.start(&["send", &agent.url, "Hi", "--stream"]);
    send.wait_for("Well,");
    send.signal("INT");
    held.wait_for(2, "the request to cancel");
    eventually("a later Ctrl-C to end the command", || {
        send.signal("INT");
        send.has_exited()
    });
    send.finish().exits(130).never_says("error");
}

#[test]
fn a_hangup_does_not_stop_a_command_under_nohup() {
    let lab = Lab::new();
    let released = Counter::default();
    let asked = Counter::default();
    let (release, ask) = (released.clone(), asked.clone());
    let agent = Canned::agent(move |exchange| {
        ask.increment();
        release.wait_for(1, "the signal");
        exchange.answer("Hello.");
    });
    let trace = lab.start_script("trap '' HUP; exec \"$0\" trace \"$1\"", &[&agent.url]);
    asked.wait_for(1, "the message");
    trace.signal("HUP");
    released.increment();
    trace.finish().exits(0);
}
