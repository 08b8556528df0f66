//! Lists of tasks whose pages are empty, repeat or never end.

use serde_json::{Value, json};

use crate::support::{Canned, Done, Lab, card_at};

/// Starts an agent whose page for each token is given by `page`. The first token is empty.
fn listing(page: impl Fn(&str) -> Value + Send + Sync + 'static) -> Canned {
    Canned::new(move |exchange| {
        let reply = if exchange.head.contains("/tasks/") {
            return exchange.json(404, &json!({}));
        } else if exchange.head.contains("/tasks") {
            let rest = exchange.head.split_once("pageToken=").unwrap_or_default().1;
            page(rest.split(['&', ' ']).next().unwrap())
        } else if exchange.is_get() {
            card_at("/")
        } else {
            return exchange.answer("Hello.");
        };
        exchange.json(200, &reply);
    })
}

fn page(ids: &[&str], next_token: &str, total: usize) -> Value {
    let status = json!({"state": "TASK_STATE_COMPLETED"});
    let task = |id| json!({"id": id, "contextId": "c", "status": status});
    let tasks: Vec<_> = ids.iter().map(task).collect();
    json!({"tasks": tasks, "nextPageToken": next_token, "pageSize": 100, "totalSize": total})
}

fn list(agent: &Canned) -> Done {
    Lab::new().run(&["task", "list", &agent.url])
}

#[test]
fn pages_with_nothing_new_do_not_end_the_list() {
    let agent = listing(|token| match token {
        "" => page(&[], "2", 3),
        "2" => page(&["a", "b"], "3", 3),
        "3" => page(&[], "4", 3),
        "4" => page(&["b"], "5", 3),
        _ => page(&["t"], "", 3),
    });
    list(&agent).exits(0).says("\n3 tasks");
}

#[test]
fn the_list_probe_looks_past_an_empty_page() {
    let agent = listing(|token| match token {
        "" => page(&[], "2", 1),
        _ => page(&["t"], "", 1),
    });
    Lab::new()
        .run(&["probe", &agent.url, "-m", "Hi", "--only", "list-tasks"])
        .exits(0)
        .says("the list has the task");
}

#[test]
fn tokens_that_go_in_a_circle_fail_only_if_tasks_are_missing() {
    let circle = |total| {
        listing(move |token| match token {
            "x" => page(&[], "y", total),
            _ => page(&["a"], "x", total),
        })
    };
    list(&circle(2))
        .exits(1)
        .says_on_stderr("only 1 of its 2 tasks");
    list(&circle(1)).exits(0).says("\n1 task");
}

#[test]
fn empty_pages_without_end_are_given_up() {
    let agent = listing(|token| {
        let next = token.parse().unwrap_or(0_u32) + 1;
        json!({"tasks": [], "nextPageToken": next.to_string()})
    });
    list(&agent).exits(1).says_on_stderr("does not end");
}
