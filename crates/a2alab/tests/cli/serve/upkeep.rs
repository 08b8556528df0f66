//! The database as a whole: closing it, its health, and pruning it.

use rusqlite::Connection;

use super::{as_str, get, planner, send, serve, tasks};
use crate::support::{Lab, Mock, eventually, testdata};

fn count(lab: &Lab, table: &str) -> i64 {
    let database = Connection::open(lab.path("host.db")).unwrap();
    let query = format!("SELECT count(*) FROM {table}");
    database.query_row(&query, [], |row| row.get(0)).unwrap()
}

fn states(lab: &Lab, host: &Mock) -> Vec<String> {
    let tasks = tasks(lab, host);
    let states = tasks.iter().map(|task| as_str(&task["state"]).to_owned());
    states.collect()
}

#[cfg(unix)]
#[test]
fn after_a_signal_a_copy_of_the_one_file_has_every_task() {
    let config = "
confirm_tools: true
tools: {t: {result: ok}}
model:
  script:
    replies:
      - {when: {contains: wait}, tool_calls: [{name: t}]}
      - {when: {contains: run}, text: Never said., pace: {first_token: 10m}}
      - {text: Hi}";
    for signal in ["INT", "TERM"] {
        let lab = Lab::new();
        let host = serve(lab.write("host.yaml", config), &["host.yaml"]);
        send(&lab, &host, &["Hello"]);
        send(&lab, &host, &["wait"]);
        let _running = lab.start(&["send", &host.url, "run"]);
        eventually("the third task", || tasks(&lab, &host).len() == 3);
        host.process.signal(signal);
        host.process.finish().exits(0);
        assert!(!lab.path("host.db-wal").exists());

        let elsewhere = Lab::new();
        elsewhere.write("host.db", std::fs::read(lab.path("host.db")).unwrap());
        let copy = serve(&elsewhere, &[]);
        assert_eq!(
            states(&lab, &copy),
            ["failed", "input-required", "completed"]
        );
    }
}

#[cfg(unix)]
#[test]
fn a_reader_that_keeps_tasks_out_of_the_file_is_reported() {
    let lab = Lab::new();
    let host = serve(&lab, &[]);
    let reader = Connection::open(lab.path("host.db")).unwrap();
    reader
        .execute_batch("BEGIN; SELECT count(*) FROM tasks")
        .unwrap();
    send(&lab, &host, &["Hello"]);
    host.process.signal("TERM");
    host.process
        .finish()
        .exits(2)
        .says_on_stderr("still in host.db-wal");
    drop(reader);
    assert_eq!(states(&lab, &serve(&lab, &[])), ["completed"]);
}

#[tokio::test]
async fn the_host_is_unhealthy_for_as_long_as_its_database_takes_no_write() {
    let lab = Lab::new();
    let host = serve(&lab, &[]);
    let other = Connection::open(lab.path("host.db")).unwrap();
    let refusal = "CREATE TRIGGER t BEFORE UPDATE ON tasks BEGIN SELECT RAISE(ABORT, 'no'); END";
    for (obstacle, remedy) in [("BEGIN IMMEDIATE", "ROLLBACK"), (refusal, "DROP TRIGGER t")] {
        other.execute_batch(obstacle).unwrap();
        assert_eq!(get(&host, "/health").await["status"], "unhealthy");
        lab.run(&["status", &host.url])
            .exits(1)
            .says("the database could not be written");
        other.execute_batch(remedy).unwrap();
        lab.run(&["status", &host.url]).exits(0);
    }
    assert_eq!(count(&lab, "tasks"), 0);
}

#[cfg(unix)]
#[test]
fn the_host_is_unhealthy_when_it_is_out_of_room_or_has_lost_its_file() {
    let lab = Lab::new();
    let script = "ulimit -f 1000 && exec \"$0\" serve --port 0 --db host.db";
    let host = Mock::listening(lab.start_script(script, &[]));
    lab.run(&["status", &host.url]).exits(0);
    let too_long = "word ".repeat(300_000);
    let sent = lab
        .start(&["send", &host.url, "-"])
        .feed(too_long.as_bytes());
    sent.finish()
        .exits(1)
        .says_on_stderr("could not be written");
    lab.run(&["status", &host.url])
        .exits(1)
        .says("could not be written");
    lab.run(&["send", &host.url, "Hello"]).exits(0);
    lab.run(&["status", &host.url]).exits(0);

    std::fs::remove_file(lab.path("host.db")).unwrap();
    lab.run(&["status", &host.url])
        .exits(1)
        .says("has been removed");
}

#[test]
fn only_finished_tasks_are_pruned_and_only_on_request() {
    let lab = Lab::new();
    let host = serve(&lab, &["--confirm-tools"]);
    let long = "word ".repeat(5000);
    for prompt in ["echo this", &long, &long, "the last one"] {
        send(&lab, &host, &[prompt]);
    }
    let ids: Vec<_> = tasks(&lab, &host)
        .iter()
        .map(|task| task["id"].clone())
        .collect();
    drop(host);
    assert_eq!(tasks(&lab, &serve(&lab, &[])).len(), 4);
    assert_eq!(
        tasks(&lab, &serve(&lab, &["--prune-after", "30d"])).len(),
        4
    );

    let kept = tasks(&lab, &serve(&lab, &["--keep-tasks", "1"]));
    assert_eq!([&kept[0]["id"], &kept[1]["id"]], [&ids[0], &ids[3]]);
    assert_eq!((count(&lab, "tasks"), count(&lab, "messages")), (2, 2));
    let file = std::fs::read(lab.path("host.db")).unwrap();
    assert!(!String::from_utf8_lossy(&file).contains("word word"));

    let host = serve(lab.write("host.yaml", "prune_after: 1s"), &["host.yaml"]);
    send(&lab, &host, &["Hello"]);
    eventually("only the waiting task to be left", || {
        states(&lab, &host) == ["input-required"]
    });
}

#[test]
fn the_frozen_databases_open_and_can_be_pruned() {
    for name in ["frozen/host-v1.db", "frozen/host-v2.db"] {
        let lab = Lab::new();
        lab.write("host.db", std::fs::read(testdata(name)).unwrap());
        assert!(states(&lab, &planner(&lab)).contains(&"completed".to_owned()));
        let host = serve(&lab, &["--keep-tasks", "0"]);
        assert_eq!(states(&lab, &host), ["input-required"], "{name}");
        assert_eq!(count(&lab, "peer_calls"), 0);
    }
}
