use std::sync::mpsc;

use super::*;
use crate::support::{
    Canned, chunk, completed, eventually, receive, refusing_address, rules, task,
};

/// Starts an agent that sends `text`, if any, and then holds the connection open. It reports on the
/// channel when it is called, and when the proxy hangs up.
fn holding_agent(text: String) -> (Canned, mpsc::Receiver<&'static str>) {
    let (sender, events) = mpsc::channel();
    let agent = Canned::agent(move |exchange| {
        if !text.is_empty() {
            exchange.stream().write(&text);
        }
        _ = sender.send("called");
        exchange.hold();
        _ = sender.send("hung up");
    });
    (agent, events)
}

#[test]
fn a_client_that_goes_away_is_passed_on_and_is_no_fault_of_the_agent() {
    for (text, verdict) in [
        (String::new(), "the client went away"),
        (task() + &chunk("Hel"), "the client went away"),
        (task() + &chunk("Hello") + &completed(), "#1 < passed"),
    ] {
        let lab = Lab::new();
        let (agent, events) = holding_agent(text.clone());
        let proxy = proxy(&lab, &agent.url, &[]);
        if text.is_empty() {
            let _socket = Client::open(&proxy.url, "POST /message:stream", CALL_HEADERS, MESSAGE);
            assert_eq!(receive(&events, "the call"), "called");
        } else {
            Client::stream(&proxy.url, "").chunk();
            assert_eq!(receive(&events, "the call"), "called");
        }
        assert_eq!(receive(&events, "the proxy to hang up"), "hung up");
        stopped(proxy, 1).says(verdict).never_says("error[");
        assert_eq!(checked(&lab, 0)["events"], text.matches("data:").count());
    }
}

#[test]
fn an_agent_that_breaks_off_breaks_the_client_off() {
    let sent = task() + &chunk("Hel");
    let framed = format!("{:x}\r\n{sent}\r\n", sent.len());
    let agent = Canned::agent(move |exchange| {
        exchange
            .begin(
                200,
                "content-type: text/event-stream\r\ntransfer-encoding: chunked",
            )
            .write(&framed);
    });
    let lab = Lab::new();
    let proxy = proxy(&lab, &agent.url, &[]);
    assert_eq!(
        Client::stream(&proxy.url, "").chunks(),
        (vec![sent.into_bytes()], false)
    );
    stopped(proxy, 1).says("the connection was cut");
    let run = checked(&lab, 0);
    assert_eq!(
        (&run["answer"], rules(&run)),
        (&"Hel".into(), vec!["no-terminal-state"])
    );
}

#[test]
fn an_agent_that_is_down_or_silent_is_a_gateway_error() {
    let lab = Lab::new();
    let (_socket, address) = refusing_address();
    let down = proxy(&lab, &address, &[]);
    assert_eq!(Client::stream(&down.url, "").status(), "502");
    stopped(down, 1).says_on_stderr("clients get HTTP 502 until the agent answers");
    assert_eq!(checked(&lab, 0)["error"]["kind"], "refused");

    let (agent, _) = holding_agent(String::new());
    let silent = proxy(&lab, &agent.url, &["--timeout", "200ms"]);
    assert_eq!(Client::stream(&silent.url, "").status(), "504");
}

#[cfg(unix)]
#[test]
fn a_signal_ends_the_open_captures() {
    for signal in ["INT", "TERM"] {
        let lab = Lab::new();
        let (agent, _) = holding_agent(task() + &chunk("Hel"));
        let proxy = proxy(&lab, &agent.url, &[]);
        let mut client = Client::stream(&proxy.url, "");
        client.chunk();
        proxy.process.signal(signal);
        proxy
            .process
            .finish()
            .exits(0)
            .says("the proxy was stopped")
            .says("1 call: 1 interrupted");
        assert_eq!(
            (client.chunk(), &checked(&lab, 0)["answer"]),
            (None, &"Hel".into())
        );
    }
}

#[cfg(unix)]
#[test]
fn a_full_disk_stops_neither_forwarding_nor_checking() {
    let lab = Lab::new();
    let mock = lab.mock(&["--chunks", "200", "--delay", "0"]);

    let script = "ulimit -f 8; exec \"$0\" proxy \"$1\" --port 0 --save saved";
    let proxy = Mock::listening(lab.start_script(script, &[&mock.url]));
    for _ in 0..2 {
        lab.run(&["send", &proxy.url, "Hi"])
            .exits(0)
            .says("chunk-200");
    }
    let done = stopped(proxy, 2)
        .exits(0)
        .says("2 calls: 2 passed, 2 not saved in full");
    assert_eq!(
        done.stderr.matches("forwarding and checking go on").count(),
        1
    );
}

#[test]
fn output_that_nobody_reads_stops_neither_forwarding_nor_saving() {
    const CALLS: usize = 1500;
    let lab = Lab::new();
    let agent = Canned::agent(|exchange| exchange.answer("Hello"));
    let proxy = proxy(&lab, &agent.url, &["--verbose"]);
    for _ in 0..CALLS {
        assert!(Client::stream(&proxy.url, "").chunks().1);
    }
    eventually("a capture of every call", || captures(&lab).len() >= CALLS);
}
