use std::time::Duration;

use a2alab_capture::Ending;

use super::HangUp;
use crate::testing::*;

/// The seconds until the reader would close the open stream.
fn closes_in(stream: Stream) -> Option<f64> {
    let HangUp { after, ending } = stream.live().still_open().reader.hang_up()?;
    assert_eq!(ending, Ending::LeftOpen);
    Some(Duration::as_secs_f64(&after))
}

#[test]
fn a_stream_gets_two_seconds_to_close_once_its_turn_is_over() {
    assert_eq!(closes_in(answer("Yes.")), Some(2.0));
    assert_eq!(
        closes_in(stream().say(InputRequired, "Which city?")),
        Some(2.0)
    );
    assert_eq!(closes_in(empty().message("Yes.")), Some(2.0));
    assert_eq!(
        closes_in(stream().raw("data: {\"error\":{\"code\":1,\"message\":\"No\"}}\n\n")),
        Some(2.0)
    );
    assert_eq!(
        closes_in(answer("Yes.").after(1.5).raw(": ping\n\n")),
        Some(0.5)
    );
}

#[test]
fn a_stream_whose_turn_goes_on_is_left_open() {
    assert_eq!(closes_in(stream().artifact("a", "Half")), None);
    assert_eq!(closes_in(stream().status(AuthRequired)), None);
    assert_eq!(
        closes_in(stream().status(InputRequired).status(Working)),
        None
    );
    assert_eq!(
        closes_in(empty().message("One moment.").snapshot(Working, &[])),
        None
    );
    assert_eq!(closes_in(stream().done().edit(r#""t1""#, r#""sub""#)), None);
}

#[test]
fn each_further_message_renews_the_wait() {
    assert_eq!(
        closes_in(empty().message("The dose").after(1.5).message(" is")),
        Some(2.0)
    );
}

#[test]
fn a_proxied_client_may_leave_after_a_final_state_but_not_after_a_message() {
    let outcome = |stream: Stream| {
        stream
            .relayed(|_| {})
            .ending(Ending::Interrupted)
            .run()
            .outcome()
            .name()
    };
    assert_eq!(outcome(answer("Yes.")), "passed");
    assert_eq!(outcome(empty().message("The dose is ")), "interrupted");
    assert_eq!(outcome(empty().message("Yes.").after(2.1)), "passed");
    assert_eq!(
        outcome(stream().artifact("a", "The dose is ")),
        "interrupted"
    );
    assert_eq!(
        answer("Yes.")
            .live()
            .ending(Ending::Interrupted)
            .run()
            .outcome()
            .name(),
        "interrupted"
    );
}
