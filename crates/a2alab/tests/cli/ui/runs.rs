use std::io::Write;

use reqwest::Method;
use serde_json::{Value, json};

use super::{Dashboard, assert_says, each, json_of};
use crate::support::{ANSWER, Lab, repository, rules, testdata};

fn record(lab: &Lab, name: &str, mock: &[&str], trace: &[&str]) -> Value {
    let mock = lab.mock(mock);
    lab.run(
        &[
            &["trace", &mock.url, "Hello", "--save", name, "-o", "json"],
            trace,
        ]
        .concat(),
    )
    .first_run()
}

#[tokio::test]
async fn every_labelled_stream_shows_what_check_reports() {
    let lab = Lab::new();
    let dashboard = Dashboard::start(&lab, &[]);
    let listed = |folder| {
        repository(folder)
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
    };
    let files = listed("testdata/cases").chain(listed("testdata/recordings"));
    let files: Vec<_> = files
        .filter(|path| path.extension().is_some_and(|extension| extension == "sse"))
        .collect();
    let names: Vec<_> = files.iter().map(|path| path.to_str().unwrap()).collect();
    let report = lab
        .run(&[&["check", "-o", "json"], &names[..]].concat())
        .json();
    let checked = report["runs"].as_array().unwrap();
    assert!(checked.len() > 100);
    for run in checked {
        let source = run["source"].as_str().unwrap();
        let upload = dashboard
            .request(Method::POST, "runs?name=x.sse")
            .body(std::fs::read(source).unwrap());
        let id = json_of(upload).await["runs"][0].take();
        assert_eq!(
            rules(&dashboard.get(&format!("runs/{id}")).await),
            rules(run),
            "{source}"
        );
        // The page is sent control characters as escapes.
        let answer = run["answer"].as_str().unwrap();
        if !answer.contains(|c: char| {
            (c.is_control() && !"\n\t".contains(c)) || ('\u{2028}'..'\u{202f}').contains(&c)
        }) {
            assert_eq!(dashboard.answer(&id, "").await, answer, "{source}");
        }
    }
}

#[tokio::test]
async fn a_word_leads_to_its_event_its_bytes_and_its_moment_on_every_binding() {
    for transport in ["jsonrpc", "rest", "grpc"] {
        let lab = Lab::new();
        record(&lab, "run.jsonl", &[], &["--transport", transport]);
        let dashboard = Dashboard::start(&lab, &["run.jsonl"]);
        let screen = dashboard.get("runs/1/screen?clients=false").await;
        let word = screen["pieces"]
            .as_array()
            .unwrap()
            .iter()
            .find(|piece| piece["text"] == "Norway ")
            .unwrap();
        let number = word["event"].as_u64().unwrap();
        let rows = dashboard
            .get(&format!("runs/1/events?skip={}&take=2", number - 1))
            .await;
        assert_eq!(each(&rows, "preview"), ["Norway ", "is "]);
        let bytes = dashboard.get(&format!("runs/1/events/{number}")).await;
        assert!(
            bytes["raw"]
                .as_str()
                .unwrap()
                .contains(r#""text":"Norway ""#),
            "{bytes}"
        );
        assert_eq!(
            dashboard
                .answer(&json!(1), &format!("after={number}"))
                .await,
            "The capital of Norway "
        );
        assert_eq!(dashboard.answer(&json!(1), "after=0").await, "");
    }
}

#[tokio::test]
async fn an_upload_says_how_it_was_read() {
    let lab = Lab::new();
    let dashboard = Dashboard::start(&lab, &[]);
    let printed = std::fs::read(repository("testdata/saved/python-1-print.txt")).unwrap();
    let upload = dashboard.request(Method::POST, "runs?name=x.txt");
    let id = json_of(upload.body(printed)).await["runs"][0].take();
    let detail = dashboard.get(&format!("runs/{id}")).await;
    assert_eq!(detail["findings"], json!([]));
    assert!(detail["source_notes"].to_string().contains("protobuf"));
}

#[tokio::test]
async fn a_long_run_is_sent_in_windows() {
    let lab = Lab::new();
    record(&lab, "long.jsonl", &["--chunks", "5000"], &[]);
    let dashboard = Dashboard::start(&lab, &["long.jsonl"]);
    let detail = dashboard.get("runs/1").await;
    let marks = detail["strip"]["marks"].as_array().unwrap();
    assert!(marks.len() < 700 && marks.last().unwrap()["event"] == detail["events"]);
    assert_eq!(
        dashboard
            .get("runs/1/events?skip=0&take=99999")
            .await
            .as_array()
            .unwrap()
            .len(),
        1000
    );
    assert_eq!(
        dashboard.get("runs/1/events?skip=99999&take=5").await,
        json!([])
    );
    let screen = dashboard
        .get("runs/1/screen?clients=false&around=2500")
        .await;
    let earlier = screen["earlier"]["event"].as_u64().unwrap();
    let later = screen["later"]["event"].as_u64().unwrap();
    assert!(
        earlier < 2500 && 2500 < later && later - earlier == 1001,
        "{earlier} to {later}"
    );
}

#[tokio::test]
async fn a_folder_is_followed_as_its_captures_come_grow_and_go() {
    let lab = Lab::new();
    let traced = record(&lab, "whole.jsonl", &["--fault", "duplicate-answer"], &[]);
    std::fs::create_dir(lab.path("runs")).unwrap();
    let dashboard = Dashboard::start(&lab, &["runs"]);
    lab.write("runs/notes.txt", "Not a capture");
    assert_says(
        &dashboard
            .until(|overview| overview["troubles"][0].is_object())
            .await["troubles"][0],
        "not agent traffic",
    );

    let whole = lab.read("whole.jsonl");
    let (start, rest) = whole.split_at(whole.rfind(r#"{"kind":"end""#).unwrap() + 5);
    let mut file = std::fs::File::create(lab.path("runs/1.jsonl")).unwrap();
    file.write_all(start.as_bytes()).unwrap();
    let open = dashboard
        .until(|overview| overview["runs"][0].is_object())
        .await["runs"][0]
        .take();
    let path = format!("runs/{}", open["id"]);
    assert_eq!(
        (&open["outcome"], &dashboard.get(&path).await["findings"]),
        (&Value::Null, &json!([]))
    );

    file.write_all(rest.as_bytes()).unwrap();
    let over = dashboard
        .until(|overview| overview["runs"][0]["outcome"].is_object())
        .await["runs"][0]
        .take();
    assert_eq!(
        (&over["id"], over["outcome"]["word"].as_str()),
        (&open["id"], Some("failed"))
    );
    assert_eq!(rules(&dashboard.get(&path).await), rules(&traced));

    std::fs::remove_dir_all(lab.path("runs")).unwrap();
    let gone = dashboard
        .until(|overview| overview["runs"] == json!([]) && overview["troubles"][1].is_null())
        .await;
    assert_says(&dashboard.get(&path).await, "no longer open");
    assert!(!gone.to_string().contains("1.jsonl"));
}

#[tokio::test]
async fn a_capture_that_stopped_growing_long_ago_was_killed() {
    let lab = Lab::new();
    record(&lab, "run.jsonl", &[], &[]);
    let whole = lab.read("run.jsonl");
    lab.write(
        "run.jsonl",
        &whole[..whole.rfind(r#"{"kind":"end""#).unwrap()],
    );
    let file = std::fs::File::options()
        .append(true)
        .open(lab.path("run.jsonl"))
        .unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    let dashboard = Dashboard::start(&lab, &["run.jsonl"]);
    assert_eq!(
        dashboard.get("overview").await["runs"][0]["outcome"]["word"],
        "interrupted"
    );
    assert_eq!(dashboard.answer(&json!(1), "").await, ANSWER);
}

#[tokio::test]
async fn the_flags_for_rules_apply_to_runs_and_comparisons() {
    let lab = Lab::new();
    record(&lab, "a.jsonl", &[], &[]);
    record(&lab, "b.jsonl", &["--fault", "duplicate-answer"], &[]);
    for (flags, verdict) in [
        (&[][..], "B is worse than A"),
        (&["--allow", "duplicate-answer"], "B is not worse than A"),
    ] {
        let dashboard = Dashboard::start(&lab, &[&["a.jsonl", "b.jsonl"], flags].concat());
        assert_eq!(
            dashboard.get("runs/1/versus/2").await["verdict"]["text"],
            verdict
        );
    }
}

#[tokio::test]
async fn the_frozen_report_of_chaos_opens_as_its_grid() {
    let lab = Lab::new();
    let dashboard = Dashboard::start(&lab, &[&testdata("frozen/chaos-report-v1.json")]);
    let overview = dashboard.until(|it| it["reports"] != json!([])).await;
    let id = &overview["reports"][0]["id"];
    let report = dashboard.get(&format!("reports/{id}")).await;
    let grid = &report["grids"][0];
    assert_eq!(each(&grid["rows"], "fault"), ["partial-eof", "task-failed"]);
    assert_eq!(grid["rows"][1]["cells"][1]["outcome"], "reported");
}

#[tokio::test]
async fn an_old_file_that_is_named_stays_while_its_folder_is_followed() {
    let lab = Lab::new();
    std::fs::create_dir(lab.path("many")).unwrap();
    let healthy = std::fs::read(testdata("cases/clean--crlf.sse")).unwrap();
    for number in 0..505 {
        lab.write(&format!("many/{number:03}.sse"), &healthy);
    }
    let dashboard = Dashboard::start(&lab, &["many", "many/000.sse"]);
    let runs = dashboard.until(|_| true).await["runs"].to_string();
    assert!(runs.contains("000.sse") && !runs.contains("001.sse"));
}

#[tokio::test]
async fn a_snapshot_adds_only_its_new_text_to_the_plot() {
    let lab = Lab::new();
    let file = testdata("cases/clean--growing-snapshots.sse");
    let dashboard = Dashboard::start(&lab, &[&file]);
    let answer = dashboard.answer(&json!(1), "").await;
    let detail = dashboard.get("runs/1").await;
    let last = detail["strip"]["marks"].as_array().unwrap().last().unwrap();
    assert_eq!(last["received"], answer.chars().count());
}
