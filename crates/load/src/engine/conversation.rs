//! Plays one user, who sends a message, reads its stream and then takes the next turn.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::monitor::StreamMonitor;
use super::worker::Worker;

/// The pause after a request that got no response. An agent that is down refuses at once, and
/// retrying at once would only spin.
const PAUSE_AFTER_NO_RESPONSE: Duration = Duration::from_millis(100);

/// Runs the turns of one conversation. The first turn's times count from `due`.
pub async fn run(worker: Rc<Worker>, conversation: u64, mut due: Instant) {
    let shared = &worker.shared;
    let connection = worker.connection();
    let nonce = shared.nonce_of(conversation);
    let mut earlier = None;
    let mut turn = 0;
    while shared.is_planned(conversation, turn) {
        let number = shared.plan.script.stream_number(conversation, turn);
        let mut monitor = StreamMonitor::new(&worker, number);
        let stop = worker.open_stream(number);
        let prompt = shared.plan.script.prompt(nonce, turn, earlier);
        connection.send_into(prompt, due, &mut monitor, stop).await;
        worker.close_stream(number, monitor.got_response);
        if !monitor.got_response && !shared.plan.schedule.is_rate() && !worker.is_over() {
            // The box keeps the timer out of the memory of every other conversation.
            Box::pin(tokio::time::sleep(PAUSE_AFTER_NO_RESPONSE)).await;
        }
        earlier = monitor.continuation;
        due = Instant::now();
        if earlier.is_none() || worker.is_over() {
            break;
        }
        turn += 1;
    }
    worker.end_conversation();
}
