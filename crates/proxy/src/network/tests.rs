//! Checks the times and sizes of the pieces that a poor network makes of a response.

use a2alab_http::player::{Piece, PlannedHead, ResponsePlan, TimedPiece};
use futures_util::{StreamExt, stream};

use super::*;

fn size(bytes: u64) -> NonZeroU64 {
    bytes.try_into().unwrap()
}

/// Returns each piece with its time in milliseconds, given the agent's chunks with theirs.
async fn carried(
    network: &Network,
    call: u64,
    chunks: &[(u64, &'static str)],
) -> Vec<(u128, String)> {
    let arrivals = stream::iter(chunks.to_vec())
        .map(|(millis, text)| Piece::Data(text.into()).at(Duration::from_millis(millis)));
    let plan =
        ResponsePlan::new(PlannedHead::default(), arrivals).with_faults(network.faults(call));
    let shown = plan.body.map(|TimedPiece { at, piece }| match piece {
        Piece::Data(bytes) => (at.as_millis(), String::from_utf8(bytes.into()).unwrap()),
        other => (at.as_millis(), format!("{other:?}")),
    });
    shown.collect().await
}

fn timed<const N: usize>(pieces: [(u128, &str); N]) -> [(u128, String); N] {
    pieces.map(|(millis, text)| (millis, text.to_owned()))
}

#[tokio::test]
async fn delays_do_not_add_up() {
    let delay = Duration::from_millis(100);
    let network = Network {
        delay: Some(delay..=delay),
        ..Network::default()
    };
    let pieces = carried(&network, 1, &[(0, "a"), (10, "b"), (500, "c")]).await;
    assert_eq!(pieces, timed([(100, "a"), (110, "b"), (600, "c")]));
}

#[tokio::test]
async fn bandwidth_is_not_saved_up_in_a_silence() {
    let network = Network {
        bandwidth: Some(size(40)),
        ..Network::default()
    };
    let pieces = carried(&network, 1, &[(0, "abcd"), (1000, "ef")]).await;
    assert_eq!(pieces, timed([(50, "ab"), (100, "cd"), (1050, "ef")]));
}

#[tokio::test]
async fn a_buffer_empties_when_it_is_full_and_at_the_end() {
    let network = Network {
        buffer: Some(size(3)),
        ..Network::default()
    };
    let pieces = carried(&network, 1, &[(0, "ab"), (10, "cd"), (20, "e")]).await;
    assert_eq!(pieces, timed([(10, "abcd"), (20, "e")]));
}

#[tokio::test]
async fn a_seed_and_a_call_fix_the_cuts() {
    let network = |seed| Network {
        recut: Some(size(1)..=size(4)),
        seed,
        ..Network::default()
    };
    let text = [(0, "The capital of Norway is Oslo.")];
    let pieces = carried(&network(7), 1, &text).await;
    assert_eq!(
        pieces.iter().map(|(_, piece)| &**piece).collect::<String>(),
        text[0].1
    );
    assert!(pieces.iter().all(|(_, piece)| piece.len() <= 4));
    assert_eq!(pieces, carried(&network(7), 1, &text).await);
    assert_ne!(pieces, carried(&network(8), 1, &text).await);
    assert_ne!(pieces, carried(&network(7), 2, &text).await);
}

#[tokio::test]
async fn a_drop_comes_at_its_byte_in_its_share_of_the_calls() {
    let network = |drop_rate| Network {
        drop_after: Some(3..=3),
        drop_rate,
        ..Network::default()
    };
    let pieces = carried(&network(1.0), 1, &[(0, "ab"), (10, "cd"), (20, "e")]).await;
    assert_eq!(
        pieces,
        timed([(0, "ab"), (10, "c"), (10, "Dropped { after: 3 }")])
    );
    let dropped = (1..=1000)
        .filter(|call| !network(0.25).faults(*call).is_empty())
        .count();
    assert!((200..300).contains(&dropped), "{dropped}");
}
