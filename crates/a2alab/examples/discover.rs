//! Finds an agent, validates its card, and asks for its health and models.
#![expect(clippy::print_stdout)]

use a2alab::{Agent, Card, Error, Mock};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let mock = Mock::builder().token("example-token").start().await?;
    let agent = Agent::builder(mock.url())
        .token("example-token")
        .connect()
        .await?;
    let card = agent.card().expect("an A2A agent has a card");
    println!("{:?} speaks {}", card.name(), agent.protocol());
    assert!(card.is_valid() && card.has("streaming") && !card.has("teleportation"));
    assert!(agent.status().await?.up);

    // An invalid card is still read.
    let odd = Card::parse(r#"{"name": "Odd", "capabilities": [{"type": "streaming"}]}"#)?;
    assert!(!odd.is_valid() && odd.has("streaming"));
    for finding in odd.findings() {
        println!("{}: {}", finding.field, finding.message);
    }

    let nova = Mock::builder().dialect("nova").start().await?;
    let status = Agent::connect(nova.url()).await?.status().await?;
    assert_eq!(
        (status.protocol, status.health.as_deref()),
        (Some("nova"), Some("ok"))
    );
    assert_eq!(status.models.unwrap_or_default()[0].name, "a2alab-mock");
    Ok(())
}
