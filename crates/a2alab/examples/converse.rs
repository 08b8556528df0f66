//! Sends and streams messages in one conversation, and reads its history.
#![expect(clippy::print_stdout)]

use a2alab::{Agent, Error, Event, Message, Mock, State, TaskFilter};
use futures_util::StreamExt;

#[tokio::main]
async fn main() -> Result<(), Error> {
    let mock = Mock::builder().start().await?;
    let agent = Agent::connect(mock.url()).await?;

    let first = agent
        .send(Message::from("Where is this?").file("map.txt", "59.9 N, 10.7 E"))
        .await?;
    assert_eq!(first.state, Some(State::Completed));

    // With a callback.
    let print = async |event| {
        if let Event::Text(text) = event {
            print!("{text}");
        }
    };
    let second = agent
        .stream_with(Message::from("Say it again").after(&first), print)
        .await?;

    // As a `Stream`.
    let texts = agent
        .stream(Message::from("Once more").after(&second))
        .filter_map(async |event| match event {
            Event::Text(text) => Some(text),
            _ => None,
        });
    assert_eq!(texts.collect::<String>().await, first.answer);

    let history = agent.history(first.context_id.as_deref()).await?;
    for message in &history.messages {
        println!("\n{}: {}", message.role, message.content);
    }
    assert_eq!(history.messages.len(), 6);
    assert_eq!(
        agent
            .tasks(TaskFilter::default().state(State::Completed))
            .await?
            .len(),
        3
    );
    Ok(())
}
