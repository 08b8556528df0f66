use rusqlite::Connection;

use super::{as_str, planner, send, serve, tasks};
use crate::support::{Lab, eventually, testdata};

const STUCK: &str = "
tools: {slow: {result: done, delay: 10m}, quick: {result: quick ran}}
model:
  script:
    replies:
      - {when: {tool_result: true}, text: '{{tool_result}}'}
      - {when: {contains: both}, tool_calls: [{name: slow}, {name: quick}]}
      - {text: Never said., pace: {first_token: 10m}}";

fn is_whole(lab: &Lab) -> bool {
    let database = Connection::open(lab.path("host.db")).unwrap();
    database
        .query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0))
        .unwrap()
        == "ok"
}

#[test]
fn after_a_kill_a_running_task_has_failed_and_a_waiting_one_still_waits() {
    let lab = Lab::new();
    let start = || {
        serve(
            lab.write("host.yaml", STUCK),
            &["host.yaml", "--confirm-tools"],
        )
    };
    let host = start();
    let asked = send(&lab, &host, &["both"]);
    let [slow, quick] = [0, 1].map(|place| as_str(&asked["approvals"][place]["id"]));
    lab.run(&["approval", "approve", &host.url, slow]).exits(0);
    let _running = lab.start(&["send", &host.url, "Hello"]);
    eventually("the second task", || tasks(&lab, &host).len() == 2);

    lab.run(&["serve", "--port", "0", "--db", "host.db"])
        .exits(2)
        .says_on_stderr("another `a2alab serve` is using it");
    assert_eq!(tasks(&lab, &host)[0]["state"], "working");
    drop(host);

    let host = start();
    let failed = &tasks(&lab, &host)[0];
    assert!(
        failed["state"] == "failed"
            && as_str(&failed["status_message"]).contains("the agent stopped")
    );
    lab.run(&["approval", "approve", &host.url, slow]).exits(1);
    lab.run(&["approval", "approve", &host.url, quick]).exits(0);
    let rest = lab.run(&["task", "subscribe", &host.url, as_str(&asked["task_id"])]);
    rest.exits(0)
        .says("its outcome is not known")
        .says("quick ran");
}

#[test]
fn the_frozen_database_still_opens() {
    let lab = Lab::new();
    let host = planner(lab.write(
        "host.db",
        std::fs::read(testdata("frozen/host-v1.db")).unwrap(),
    ));
    lab.run(&["history", "list", &host.url, "--context-id", "greeting"])
        .says("Hello from the planner.");
    let waiting = lab
        .run(&["approval", "list", &host.url, "-o", "json"])
        .json()["approvals"]
        .clone();
    assert_eq!(waiting[0]["arguments"]["city"], "Oslo");
    lab.run(&["approval", "approve", &host.url, as_str(&waiting[0]["id"])])
        .exits(0);
    eventually("every task to complete", || {
        tasks(&lab, &host)
            .iter()
            .all(|task| task["state"] == "completed")
    });
    assert!(as_str(&tasks(&lab, &host)[0]["answer"]).contains("4 °C in Oslo\nThe user denied"));
}

#[test]
fn a_database_that_is_not_ours_to_use_is_refused_untouched() {
    let lab = Lab::new();
    lab.write(
        "newer.db",
        std::fs::read(testdata("frozen/host-v1.db")).unwrap(),
    )
    .write("damaged.db", [7; 8192]);
    Connection::open(lab.path("newer.db"))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    Connection::open(lab.path("other.db"))
        .unwrap()
        .execute_batch("CREATE TABLE notes (text); PRAGMA user_version = 99")
        .unwrap();
    for (name, cause) in [
        ("newer.db", "newer release"),
        ("other.db", "another program"),
        ("damaged.db", "not a database"),
    ] {
        let before = std::fs::read(lab.path(name)).unwrap();
        lab.run(&["serve", "--port", "0", "--db", name])
            .exits(2)
            .says_on_stderr(name)
            .says_on_stderr(cause);
        assert!(
            std::fs::read(lab.path(name)).unwrap() == before,
            "{name} was changed"
        );
    }
}

#[test]
fn a_locked_database_fails_the_task_and_runs_no_tool() {
    let lab = Lab::new();
    let b = lab.mock(&[]);
    let host = serve(
        &lab,
        &["--confirm-tools", "--peer", &format!("b={}", b.url)],
    );
    let asked = send(&lab, &host, &["Ask a2a__b__chat"]);
    let other = Connection::open(lab.path("host.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    lab.run(&[
        "approval",
        "approve",
        &host.url,
        as_str(&asked["approvals"][0]["id"]),
    ])
    .exits(1)
    .says_on_stderr("could not be stored");
    lab.run(&["send", &host.url, "Hello"])
        .exits(1)
        .says_on_stderr("database is locked");
    eventually("the task to fail", || {
        tasks(&lab, &host)[0]["state"] == "failed"
    });
    lab.run(&["task", "get", &host.url, as_str(&asked["task_id"])])
        .says("database is locked");

    other.execute_batch("ROLLBACK").unwrap();
    eventually("the failure to be stored", || {
        other
            .query_row("SELECT state = 'failed' FROM tasks", [], |row| row.get(0))
            .unwrap()
    });
    assert_eq!(send(&lab, &host, &["Hello"])["state"], "completed");
    assert!(tasks(&lab, &b).is_empty() && is_whole(&lab));
}

#[cfg(unix)]
#[test]
fn running_out_of_room_is_told_and_loses_no_completed_task() {
    use crate::support::Mock;
    let lab = Lab::new();
    let script = "ulimit -f 1000 && exec \"$0\" serve --port 0 --db host.db";
    let host = Mock::listening(lab.start_script(script, &[]));
    let long = "word ".repeat(4000);
    let mut sent = (0..100)
        .map(|_| lab.run(&["send", &host.url, &long]))
        .enumerate();
    let (completed, refused) = sent.find(|(_, done)| done.code != Some(0)).unwrap();
    refused
        .exits(1)
        .says_on_stderr("the database could not be written");
    drop(host);
    let kept = tasks(&lab, &serve(&lab, &[]))
        .iter()
        .filter(|task| task["state"] == "completed")
        .count();
    assert!(kept == completed && kept > 0 && is_whole(&lab));
}

#[test]
fn an_answer_that_cannot_be_stored_is_never_completed() {
    let lab = Lab::new();
    let host = serve(&lab, &[]);
    let kept = send(&lab, &host, &["Hello"]);
    let refusal =
        "CREATE TRIGGER no_room BEFORE UPDATE ON tasks BEGIN SELECT RAISE(ABORT, 'no room'); END";
    Connection::open(lab.path("host.db"))
        .unwrap()
        .execute_batch(refusal)
        .unwrap();
    let traced = lab
        .run(&["trace", &host.url, "Hello", "--raw"])
        .says("could not be written: no room");
    traced
        .says("TASK_STATE_FAILED")
        .never_says("TASK_STATE_COMPLETED");
    lab.run(&["task", "get", &host.url, as_str(&kept["task_id"])])
        .exits(0)
        .says("completed");
    assert!(is_whole(&lab));
}
