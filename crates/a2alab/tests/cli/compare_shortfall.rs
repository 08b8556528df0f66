//! A version that delivers much less is worse, wherever two runs are compared.

use serde_json::json;

use crate::failed_tasks::status;
use crate::generated::assert_conforms;
use crate::mcp::Session;
use crate::support::{ANSWER, Canned, Lab, Running, chunk, completed, task};
use crate::ui::Dashboard;

const CUT: &str = "The capital of Norway";

fn lab_with_streams() -> Lab {
    let lab = Lab::new();
    for (name, text, end) in [
        ("whole.sse", ANSWER, completed()),
        ("cut.sse", CUT, completed()),
        ("canceled.sse", ANSWER, status("canceled", "")),
        ("terse.sse", "Oslo is the capital, by a fjord.", completed()),
    ] {
        lab.write(name, task() + &chunk(text) + &end);
    }
    lab
}

#[test]
fn a_cut_answer_or_a_canceled_task_is_worse_in_every_format() {
    let lab = lab_with_streams();
    for (b, reason) in [
        ("cut.sse", "its answer has 4 words"),
        ("canceled.sse", "its task was canceled"),
    ] {
        let files = ["r.md", "r.html", "r.xml", "r.sarif", "r.json"];
        let mut args = vec!["compare", "whole.sse", b];
        args.extend(files.iter().flat_map(|file| ["-o", file]));
        lab.run(&args).exits(1).says(reason).never_says("not worse");
        for file in files {
            assert!(lab.read(file).contains(reason), "{file}");
        }
        assert!(lab.read("r.xml").contains("<failure"));
        assert_conforms(
            "comparison",
            &serde_json::from_str(&lab.read("r.json")).unwrap(),
        );
        lab.run(&["compare", b, "whole.sse"]).exits(0);
    }
    lab.run(&["compare", "whole.sse", "terse.sse"]).exits(0);
}

#[tokio::test]
async fn the_dashboard_and_the_mcp_tool_give_the_same_verdict() {
    let lab = lab_with_streams();
    let dashboard = Dashboard::start(&lab, &["whole.sse", "cut.sse", "terse.sse"]);
    let mut session = Session::open(&lab, &[]);
    for (run, b, is_worse) in [(2, "cut.sse", true), (3, "terse.sse", false)] {
        let view = dashboard.get(&format!("runs/1/versus/{run}")).await;
        assert_eq!(
            view["verdict"]["text"] == "B is worse than A",
            is_worse,
            "{view}"
        );
        let result = session.call("compare_agents", json!({"a": "whole.sse", "b": b}));
        assert_eq!(result["worse"], is_worse, "{result}");
    }
}

#[test]
fn a_case_whose_answer_is_cut_fails_against_its_baseline() {
    let lab = Lab::new();
    let test_with = |answer: &'static str, flag| {
        let agent = Canned::agent(move |exchange| exchange.answer(answer));
        let suite = json!({"agent": agent.url, "cases": [{"name": "a", "send": "Hi"}]});
        lab.write("a2alab.yaml", suite.to_string());
        Running::new(crate::suite::command(&lab, &[flag, "base"])).finish()
    };
    test_with(ANSWER, "--save-baseline").exits(0);
    test_with("Oslo is the capital.", "--baseline").exits(0);
    test_with(CUT, "--baseline").exits(1).says("4 words");
}

#[test]
fn two_sides_that_give_only_errors_are_not_compared() {
    let broken = Canned::agent(|exchange| exchange.json(500, &serde_json::Value::Null));
    let working = Canned::agent(|exchange| exchange.answer("Hello."));
    let lab = Lab::new();
    lab.run(&["compare", &broken.url, &broken.url, "-m", "Hi"])
        .exits(2)
        .says_on_stderr("neither side replied");
    lab.run(&["compare", &broken.url, &working.url, "-m", "Hi"])
        .exits(0);
}
