use super::*;
use crate::support::{Canned, chunk, completed, receive, task};

#[test]
fn a_seed_repeats_a_run_and_the_capture_shows_only_what_the_agent_did() {
    let lab = Lab::new();
    let agent = Canned::agent(|exchange| exchange.answer("Blåbær 你好"));
    let chunks = |flags: &[&str]| {
        let proxy = proxy(&lab, &agent.url, flags);
        let chunks = Client::stream(&proxy.url, "").chunks();
        stopped(proxy, 1)
            .says("#1 < passed")
            .says_on_stderr("the network is poor, with --seed");
        chunks
    };
    let poor = [
        "--delay",
        "0..5ms",
        "--buffer",
        "4KiB",
        "--bandwidth",
        "1MiB/s",
        "--recut",
        "1..9",
        "--seed",
    ];
    let [first, again, other] = ["7", "7", "8"].map(|seed| chunks(&[&poor[..], &[seed]].concat()));
    let sent = (task() + &chunk("Blåbær 你好") + &completed()).into_bytes();
    assert!(first == again && first != other && first.0.iter().all(|piece| piece.len() <= 9));
    assert_eq!((first.0.concat(), first.1), (sent.clone(), true));

    assert_eq!(
        chunks(&["--buffer", "4KiB", "--drop-after", "100"]),
        (vec![sent[..100].to_vec()], false)
    );
    assert!(chunks(&["--drop-after", "100", "--drop-rate", "0"]).1);
}

#[test]
fn a_dropped_connection_reaches_both_sides() {
    let (sender, hung_up) = std::sync::mpsc::channel();
    let agent = Canned::agent(move |exchange| {
        exchange.stream().write(task()).hold();
        _ = sender.send(());
    });
    let lab = Lab::new();
    let proxy = proxy(&lab, &agent.url, &["--drop-after", "10"]);
    lab.run(&["trace", &proxy.url, "Hi"])
        .exits(1)
        .says("error[truncated-stream]");
    receive(&hung_up, "the proxy to hang up on the agent");
    stopped(proxy, 1)
        .says("--drop-after dropped the connection")
        .says_on_stderr("of call 1 after 10 bytes");
}
