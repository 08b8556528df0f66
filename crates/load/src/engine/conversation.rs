//! One user: a message, its stream, and then the next turn.

use std::rc::Rc;
use std::time::{Duration, Instant};

use a2alab_check::Nonce;

use super::observer::Observer;
use super::worker::Worker;

/// An agent that is down refuses at once, and asking again at once would only spin.
const PAUSE_AFTER_NO_ANSWER: Duration = Duration::from_millis(100);

pub async fn hold(worker: Rc<Worker>, conversation: u64, mut due: Instant) {
    let (common, agent) = (&worker.common, worker.line());
    let (nonce, mut ids) = (
        Nonce {
            run: common.run,
            conversation,
        },
        None,
    );
    for turn in (0..).take_while(|turn| common.is_planned(conversation, *turn)) {
        let number = common.plan.script.stream(conversation, turn);
        let mut observer = Observer::new(&worker, number);
        let stop = worker.open(number);
        agent
            .send_into(
                common.plan.script.prompt(nonce, turn, ids),
                due,
                &mut observer,
                stop,
            )
            .await;
        worker.close(number, observer.outcome.was_answered);
        if !observer.outcome.was_answered && !common.plan.schedule.is_rate() && !worker.is_over() {
            Box::pin(tokio::time::sleep(PAUSE_AFTER_NO_ANSWER)).await;
        }
        (ids, due) = (observer.outcome.sequel, Instant::now());
        if ids.is_none() || worker.is_over() {
            break;
        }
    }
    worker.leave();
}
