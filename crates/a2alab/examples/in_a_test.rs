//! Uses a faulty mock and the rules, as a test of your own would.

use a2alab::{Agent, Error, Mock};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let mock = Mock::builder().fault("marker-leak").start().await?;
    let reply = Agent::connect(mock.url())
        .await?
        .stream("Hello")
        .reply()
        .await?;
    assert_eq!(reply.findings[0].rule, "marker-leak");

    // Any bytes that `a2alab check` reads: here, a task that completes with no answer.
    let body = r#"data: {"task": {"id": "1", "status": {"state": "TASK_STATE_COMPLETED"}}}"#;
    let verdict = a2alab::check(format!("{body}\n\n").as_bytes())?.remove(0);
    assert_eq!(
        (verdict.passed, verdict.findings[0].rule.as_str()),
        (false, "empty-answer")
    );
    Ok(())
}
