//! Decides on Nova's tool calls from code.

use a2alab::{Agent, Error, ErrorKind, Event, Mock};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let mock = Mock::builder()
        .dialect("nova")
        .tool_call("read_note")
        .tool_call("delete_note")
        .start()
        .await?;
    let agent = Agent::connect(mock.url()).await?;

    let mut turn = agent.stream("Tidy up my notes");
    while let Some(event) = turn.next().await {
        match event {
            Event::Approval(call) if call.tool.starts_with("read_") => {
                agent.approve(&call.id).await?
            }
            Event::Approval(call) => agent.deny(&call.id).await?,
            _ => {}
        }
    }
    assert!(
        turn.reply()
            .await?
            .answer
            .starts_with("read_note ran. delete_note was denied.")
    );
    assert_eq!(
        agent.approve("op_0x0").await.map_err(|error| error.kind()),
        Err(ErrorKind::NotFound)
    );
    Ok(())
}
