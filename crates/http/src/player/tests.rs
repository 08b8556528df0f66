//! Plays plans on a paused clock, so that times are exact.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, StatusCode};

use super::playback::TIME_TO_FLUSH;
use super::*;

fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// Returns a plan with its head at 5 ms, three chunks at 10, 20 and 30 ms, and its end at 40 ms.
fn plan() -> ResponsePlan {
    let head = PlannedHead {
        at: millis(5),
        status: StatusCode::OK,
        headers: HeaderMap::from_iter([(CONTENT_LENGTH, 6.into())]),
    };
    let chunks = [(10, "ab"), (20, "cd"), (30, "ef")]
        .map(|(at, text)| Piece::Data(text.into()).at(millis(at)));
    ResponsePlan::new(
        head,
        stream::iter(chunks).chain(stream::iter([Piece::End.at(millis(40))])),
    )
}

/// Returns what a client sees of [`plan`] under the faults, each with its time in milliseconds.
async fn received(faults: impl IntoIterator<Item = Fault>) -> String {
    let clock = Clock::start();
    let response = plan().with_faults(faults).play(clock).await;
    let mut seen = vec![format!(
        "{}@{}",
        response.status().as_u16(),
        clock.elapsed().as_millis()
    )];
    let mut body = response.into_body().into_data_stream();
    loop {
        let next = tokio::time::timeout(Duration::from_secs(60), body.next()).await;
        let now = clock.elapsed().as_millis();
        let ending = match next {
            Ok(Some(Ok(bytes))) => {
                seen.push(format!("{}@{now}", String::from_utf8_lossy(&bytes)));
                continue;
            }
            Ok(Some(Err(_))) => format!("cut@{now}"),
            Ok(None) => format!("end@{now}"),
            Err(_) => "silence".to_owned(),
        };
        seen.push(ending);
        return seen.join(" ");
    }
}

#[tokio::test(start_paused = true)]
async fn a_plan_is_sent_at_its_times() {
    assert_eq!(received([]).await, "200@5 ab@10 cd@20 ef@30 end@40");
}

#[tokio::test(start_paused = true)]
async fn a_stall_moves_all_that_follows_and_shortens_no_pause() {
    let stall = |before, duration| {
        [Fault::Stall(Stall {
            before,
            duration: millis(duration),
        })]
    };
    assert_eq!(
        received(stall(1..2, 100)).await,
        "200@5 ab@10 cd@110 ef@120 end@130"
    );
    assert_eq!(
        received(stall(0..9, 8)).await,
        "200@5 ab@13 cd@23 ef@33 end@43"
    );
}

#[tokio::test(start_paused = true)]
async fn a_buffer_releases_its_rest_when_the_body_ends() {
    let buffer = Fault::Buffer(3.try_into().unwrap());
    assert_eq!(received([buffer]).await, "200@5 abcd@20 ef@40 end@40");
}

#[tokio::test(start_paused = true)]
async fn a_body_can_be_dropped_ended_or_left_hanging_at_any_offset() {
    let cut_at = 20 + TIME_TO_FLUSH.as_millis();
    assert_eq!(
        received([Fault::Drop {
            after: Offset::Bytes(3)
        }])
        .await,
        format!("200@5 ab@10 c@20 cut@{cut_at}")
    );
    assert_eq!(
        received([Fault::EndEarly {
            after: Offset::Chunks(2)
        }])
        .await,
        "200@5 ab@10 cd@20 end@20"
    );
    assert_eq!(
        received([Fault::Hang {
            after: Offset::START
        }])
        .await,
        "200@5 silence"
    );
    assert_eq!(received([Fault::Reset]).await, "200@5 cut@5");
    assert_eq!(
        received([Fault::Drop {
            after: Offset::Bytes(7)
        }])
        .await,
        received([]).await
    );
}

#[tokio::test(start_paused = true)]
async fn faults_act_on_what_the_one_before_left() {
    let status = Fault::Status {
        status: StatusCode::TOO_MANY_REQUESTS,
        headers: Box::default(),
        body: "wait".into(),
    };
    let two = 2.try_into().unwrap();
    let recut = Fault::Recut {
        sizes: two..=two,
        seed: 0,
    };
    assert_eq!(received([status, recut]).await, "429@5 wa@5 it@5 end@5");
}

#[test]
fn the_headers_follow_the_fault() {
    let headers = |fault| plan().with_faults([fault]).head.headers;
    let ended = |after| headers(Fault::EndEarly { after });
    assert_eq!(ended(Offset::Bytes(4))[CONTENT_LENGTH], "4");
    assert_eq!(ended(Offset::Bytes(9))[CONTENT_LENGTH], "6");
    assert!(!ended(Offset::Chunks(1)).contains_key(CONTENT_LENGTH));
    assert_eq!(
        headers(Fault::Header(CONTENT_TYPE, "text/plain"))[CONTENT_TYPE],
        "text/plain"
    );
}
