//! Stored load results: shards, merging, comparing, and the Job that makes them.

use serde_json::json;

use crate::generated::assert_conforms;
use crate::load::{answer, load, numbering, streams};
use crate::support::{Lab, Running, testdata};

#[test]
fn shards_split_the_load_merge_exactly_and_name_a_missing_one() {
    let lab = Lab::new();
    let agent = numbering(|number, exchange| answer(number, exchange, "Hello there."));
    let start = (jiff::Timestamp::now() + jiff::SignedDuration::from_secs(1)).to_string();
    let shard = |index: usize| {
        let flags = format!(
            "load {} -m {{{{nonce}}}} -c 7 -n 50 --shard {index}/3 --start-at {start} -o {index}.json",
            agent.url
        );
        lab.start(&flags.split(' ').collect::<Vec<_>>())
    };
    for running in [0, 1, 2].map(shard) {
        running.finish().exits(0);
    }
    let requests = agent.requests();
    assert!((0..50).all(|number| {
        requests
            .iter()
            .filter(|request| request.contains(&format!("-{number}t1")))
            .count()
            == 1
    }));

    let merged = |files: &[&str]| lab.run(&[&["load", "merge", "-o", "json"], files].concat());
    let whole = merged(&["0.json", "1.json", "2.json"]).exits(0).json();
    assert_eq!(
        (streams(&whole), &whole["gap_ms"]["count"]),
        ([50, 50, 0, 0], &json!(100))
    );
    let partial = merged(&["2.json", "0.json"]).exits(2);
    assert_eq!(partial.json()["shards"]["missing"], json!([1]));
    lab.write("partial.json", &partial.stdout);
    assert_eq!(
        merged(&["1.json", "partial.json"]).exits(0).json()["total_ms"],
        whole["total_ms"]
    );
    merged(&["0.json", "0.json"])
        .exits(2)
        .says_on_stderr("shard 0 is given twice");
    merged(&["0.json", &testdata("frozen/load-v1.json")])
        .exits(2)
        .says_on_stderr("different runs");
}

#[test]
fn the_frozen_result_still_reads_and_a_broken_one_is_refused() {
    let lab = Lab::new();
    let frozen = std::fs::read_to_string(testdata("frozen/load-v1.json")).unwrap();
    let shown = |text: &str| {
        lab.write("r.json", text).run(&[
            "load", "merge", "r.json", "-o", "json", "-o", "r.html", "-o", "r.md", "-o", "r.xml",
        ])
    };
    let read = shown(&frozen).exits(1).json();
    let stored = serde_json::from_str::<serde_json::Value>(&frozen).unwrap();
    assert_conforms("load", &stored);
    assert!(
        ["streams", "total_ms", "findings", "thresholds", "stages"]
            .iter()
            .all(|name| read[name] == stored[name])
    );
    assert!(lab.read("r.md").contains("cross-talk") && lab.read("r.xml").contains("<failure"));

    shown(&frozen.replacen("\"version\": 1", "\"version\": 2", 1))
        .exits(2)
        .says_on_stderr("upgrade a2alab");
    shown(&frozen.replacen("\"histogram\": \"", "\"histogram\": \"AAAA", 1))
        .exits(2)
        .says_on_stderr("damaged");
    shown(&frozen[..frozen.len() / 2])
        .exits(2)
        .says_on_stderr("not a load result");
    shown(&frozen.replace("cross-talk", "<script>\\u001b")).exits(1);
    assert!(!lab.read("r.html").contains("<script>") && !lab.read("r.md").contains('\x1b'));
}

#[test]
fn compare_says_when_the_second_load_is_worse() {
    let lab = Lab::new();
    let mocks = [("good", &[][..]), ("leaky", &["--fault", "marker-leak"])];
    for (name, flags) in mocks {
        load(&lab, &lab.mock(flags).url, &format!("-n 5 -o {name}.json"));
    }
    let good: serde_json::Value = serde_json::from_str(&lab.read("good.json")).unwrap();
    // One delay is longer than the slowest good stream, however slow this machine was.
    let delay = format!("{:.0}ms", good["total_ms"]["max"].as_f64().unwrap() + 100.0);
    let slow = lab.mock(&["--chunks", "2", "--delay", &delay]);
    load(&lab, &slow.url, "-n 5 -o slow.json");
    let compared = lab
        .run(&["compare", "good.json", "leaky.json", "-o", "json"])
        .exits(1)
        .json();
    assert_eq!(compared["introduced"], json!(["marker-leak"]));
    assert_conforms("load-comparison", &compared);
    lab.run(&["compare", "leaky.json", "good.json"])
        .exits(0)
        .says("Only in A: marker-leak");
    lab.run(&["compare", "good.json", "slow.json", "-o", "c.html"])
        .exits(0);
    lab.run(&[
        "compare",
        "good.json",
        "slow.json",
        "--max-slower",
        "total=1ms",
    ])
    .exits(1)
    .says("total.p95 rose");
    lab.run(&["compare", "good.json", &testdata("frozen/capture-v1.jsonl")])
        .exits(2)
        .says_on_stderr("not a load result");
}

#[test]
fn a_job_refers_to_its_secret_and_holds_no_credential() {
    let job = |rest: &str| {
        Lab::new().run(
            &format!("load job --image lab --shards 3 --secret keys {rest}")
                .split(' ')
                .collect::<Vec<_>>(),
        )
    };
    let manifest =
        job("--secret-header X-Key=KEY -- agent:80 -n 9 -m $(A2ALAB_TOKEN) --client-id me")
            .exits(0)
            .json();
    let container = &manifest["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(
        (
            &manifest["spec"]["completions"],
            &container["envFrom"][0]["secretRef"]["name"]
        ),
        (&json!(3), &json!("keys"))
    );
    for argument in [
        "$$(A2ALAB_TOKEN)",
        "--header=X-Key: $(KEY)",
        "--shard=$(JOB_COMPLETION_INDEX)/3",
    ] {
        assert!(
            container["args"]
                .as_array()
                .unwrap()
                .contains(&argument.into()),
            "{argument}"
        );
    }
    for secret in [
        "agent:80 --bearer hush",
        "agent:80 -HX-Key:hush",
        "http://me:hush@agent",
        "http://agent/?key=hush",
    ] {
        job(&format!("-- -n 9 {secret}"))
            .exits(2)
            .says_on_stderr("keep it in a Secret")
            .never_says("hush");
    }
    job("-- agent:80 -c 2 -n 9")
        .exits(2)
        .says_on_stderr("cannot be split");
    job("-- agent:80 -n 9 --save x")
        .exits(2)
        .says_on_stderr("--save");
    let lab = Lab::new();
    let mut collect = lab.command(&["load", "collect"]);
    collect.env("PATH", "");
    Running::new(collect).finish().exits(2);
}
