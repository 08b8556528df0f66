use reqwest::Method;

use super::{Dashboard, each, json_of};
use crate::conversations::forgetful_har;
use crate::support::{Lab, rules};

#[tokio::test]
async fn followed_and_opened_files_are_judged_as_conversations() {
    let lab = Lab::new();
    lab.write("chat.har", forgetful_har());
    let dashboard = Dashboard::start(&lab, &["chat.har"]);
    let upload = dashboard.request(Method::POST, "runs?name=chat.har");
    json_of(upload.body(forgetful_har())).await;

    let overview = dashboard.get("overview").await;
    let mut tallies = Vec::new();
    for run in overview["runs"].as_array().unwrap() {
        let tally = run["outcome"]["tally"].as_str().unwrap();
        tallies.push(tally);
        if tally == "1 warning" {
            let detail = dashboard.get(&format!("runs/{}", run["id"])).await;
            assert_eq!(rules(&detail), ["history-lost"]);
            assert_eq!(
                each(&detail["findings"][0]["notes"], "text")[0],
                "the agent"
            );
        }
    }
    tallies.sort_unstable();
    assert_eq!(
        tallies,
        ["1 warning", "1 warning", "no findings", "no findings"]
    );
}
