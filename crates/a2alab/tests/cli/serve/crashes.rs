//! Kills the host at random moments, while callers send messages and approve calls.

use std::collections::HashMap;
use std::time::Duration;

use a2alab::{Agent, Error, Event, State, TaskFilter};
use futures_util::future::{join, join_all};
use parking_lot::Mutex;

use super::serve;
use crate::support::{Lab, within_deadline};

const SEED: u64 = 7;
const KILLS: usize = 50;
const CALLERS: usize = 4;
/// The peer is the tool, so that its runs are counted outside the process that is killed.
const CONFIG: &str = "
confirm_tools: true
model:
  script:
    pace: {tokens_per_second: 1000}
    replies:
      - {when: {tool_result: true}, text: 'Done with {{user_text}}'}
      - when: {contains: job}
        tool_calls:
          - {name: a2a__b__chat, arguments: {prompt: '{{user_text}} first'}}
          - {name: a2a__b__chat, arguments: {prompt: '{{user_text}} second'}}";

/// What the callers saw and did, to hold against what the host stored.
#[derive(Default)]
struct Observed {
    /// The answer of each task that was reported completed.
    completed: HashMap<String, String>,
    /// The prompt of each call for which an approval was sent, whether or not it arrived.
    approved: Vec<String>,
}

async fn approve(agent: &Agent, call: a2alab::Approval, observed: &Mutex<Observed>) {
    observed.lock().approved.push(
        call.arguments.unwrap()["prompt"]
            .as_str()
            .unwrap()
            .to_owned(),
    );
    _ = join(agent.approve(&call.id), agent.approve(&call.id)).await;
}

async fn call_again_and_again(
    agent: &Agent,
    name: String,
    observed: &Mutex<Observed>,
) -> Result<(), Error> {
    for number in 0.. {
        let decide = async |event| {
            if let Event::Approval(call) = event {
                approve(agent, call, observed).await;
            }
        };
        let reply = agent
            .stream_with(format!("job {name}-{number}"), decide)
            .await?;
        assert_eq!(reply.state, Some(State::Completed), "{reply:?}");
        observed
            .lock()
            .completed
            .insert(reply.task_id.unwrap(), reply.answer);
    }
    Ok(())
}

#[tokio::test]
async fn fifty_kills_lose_no_completed_task_and_run_no_tool_twice() {
    let lab = Lab::new();
    let mut random = fastrand::Rng::with_seed(SEED);
    let observed = Mutex::<Observed>::default();
    let b = lab.write("host.yaml", CONFIG).mock(&["--delay", "1ms"]);
    let start = || serve(&lab, &["host.yaml", "--peer", &format!("b={}", b.url)]);
    for life in 0..KILLS {
        let host = start();
        let agent = within_deadline("the card", Agent::connect(&host.url))
            .await
            .unwrap();
        let left_waiting = within_deadline("the waiting calls", agent.approvals())
            .await
            .unwrap()
            .into_iter()
            .map(|call| approve(&agent, call, &observed));
        let callers = (0..CALLERS)
            .map(|caller| call_again_and_again(&agent, format!("{life}-{caller}"), &observed));
        // Some lives go on until a task has completed, so that a slow machine tests as much as a fast one.
        let wanted = observed.lock().completed.len() + usize::from(life % 2 == 0);
        let moment = async {
            while observed.lock().completed.len() < wanted {
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
            tokio::time::sleep(Duration::from_millis(random.u64(..200))).await;
            drop(host);
        };
        tokio::select! {
            ended = join(join_all(left_waiting), join_all(callers)) => panic!("the traffic ended: {ended:?}"),
            () = within_deadline("a task to complete", moment) => {}
        }
    }

    let host = start();
    let Observed {
        completed,
        approved,
    } = observed.into_inner();
    let all = async |url| {
        Agent::connect(url)
            .await
            .unwrap()
            .tasks(TaskFilter::default())
            .await
            .unwrap()
    };
    let stored: HashMap<_, _> = within_deadline("the stored tasks", all(&host.url))
        .await
        .into_iter()
        .map(|task| (task.id.clone(), task))
        .collect();
    for (id, answer) in &completed {
        assert_eq!(
            (stored[id].state, &stored[id].answer),
            (State::Completed, answer)
        );
    }
    assert!(stored.values().all(|task| task.state != State::Working));
    assert!(
        stored.values().any(|task| task.state == State::Failed),
        "no kill met a running task"
    );
    let mut runs: Vec<_> = within_deadline("the tool's runs", all(&b.url))
        .await
        .into_iter()
        .map(|task| task.history[0].content.clone())
        .collect();
    runs.sort();
    assert!(
        runs.len() >= 2 * completed.len() && runs.iter().all(|prompt| approved.contains(prompt))
    );
    assert_eq!(runs.windows(2).find(|pair| pair[0] == pair[1]), None);
}
