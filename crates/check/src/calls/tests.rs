use a2alab_wire::a2a::{A2aVariant, Binding, Version};

use super::*;
use crate::summary::RecordedBy;
use crate::testing::calls::*;
use crate::testing::{Completed, Submitted};

const PROTOCOL: A2aVariant = A2aVariant {
    version: Version::V10,
    binding: Binding::JsonRpc,
};

fn finished_and_reused(recorder: RecordedBy) -> Vec<Run> {
    let calls = [
        send("One.").task("t", Completed),
        send("Two.").for_task("t").error(-32004),
    ];
    judged_alone(&calls.map(|call| call.recorded_by(recorder)), PROTOCOL)
}

#[test]
fn captures_are_joined_by_time_and_other_files_are_kept_apart() {
    for (recorder, findings) in [
        (RecordedBy::Proxy, 1),
        (RecordedBy::Client, 1),
        (RecordedBy::Other, 0),
    ] {
        let mut runs = finished_and_reused(recorder);
        runs.reverse();
        "another file".clone_into(&mut runs[0].source);
        judge_saved(&mut runs, Extent::Selection, &Arc::default());
        assert_eq!(found_together(&runs).len(), findings, "{recorder:?}");
    }
}

#[test]
fn one_capture_that_was_picked_out_does_not_show_that_nobody_polled() {
    let call = send("One.").at_once().task("t", Submitted);
    let mut runs = judged_alone(&[call.recorded_by(RecordedBy::Proxy)], PROTOCOL);
    judge_saved(&mut runs, Extent::Selection, &Arc::default());
    assert_eq!(found_together(&runs), []);
}

#[test]
fn a_live_judge_lets_go_of_old_calls() {
    let mut runs = finished_and_reused(RecordedBy::Proxy);
    let first = runs[0].details.summary.clone().unwrap();
    let mut judge = CallJudge::new(Arc::default());
    judge.add(1, &mut runs[0]);
    judge.add(2, &mut runs[1]);
    assert_eq!(found_together(&runs).len(), 1);
    drop(runs);
    assert!(Arc::strong_count(&first) > 1);

    let mut other = judged_alone(&[get("u").task("u", Completed)], PROTOCOL);
    for number in 0..2 * REMEMBERED_CALLS {
        judge.add(number as u64, &mut other[0]);
    }
    assert_eq!(Arc::strong_count(&first), 1);
}
