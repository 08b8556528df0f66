//! Where a turn comes from: a new message, or a task that the last run left open.

use std::sync::Arc;

use a2alab_server::{Code, Refusal, TaskUpdates};
use a2alab_wire::a2a::types::{Ids, Message, Task};
use a2alab_wire::state::State;
use futures_util::future;
use tokio::sync::{Notify, mpsc, watch};

use super::{Handle, Turn, failed, status};
use crate::feed::Feed;
use crate::store::{Row, StoreError};
use crate::work::{Stage, Work};
use crate::{Host, feed, fresh_id, lock};

const MAILBOX_SIZE: usize = 8;
const INTERRUPTED_TASK: &str =
    "the host stopped while the task was running; send the message again";
const INTERRUPTED_CALL: &str =
    "the host stopped while the tool was running, so its outcome is not known";

pub(crate) enum Opened {
    New(TaskUpdates),
    /// The message's id is that of one in this task.
    Before(String),
}

impl Turn {
    fn register(host: Arc<Host>, task: Task, work: Work) -> Self {
        let [id, context] =
            [&task.ids.task, &task.ids.context].map(|id| id.clone().unwrap_or_default());
        let (feed, cancellation) = (watch::Sender::new(Feed::new(task)), Arc::new(Notify::new()));
        let (letters, mailbox) = mpsc::channel(MAILBOX_SIZE);
        let handle = Handle {
            feed: feed.subscribe(),
            mailbox: letters,
            cancellation: cancellation.clone(),
        };
        lock(&host.open_tasks).insert(id.clone(), handle);
        Self {
            host,
            id,
            context,
            work,
            feed,
            mailbox,
            cancellation,
        }
    }

    pub async fn open(
        host: Arc<Host>,
        context: Option<String>,
        message: Message,
    ) -> Result<Opened, Refusal> {
        let (work, ids) = (
            Work::new(&message),
            Ids {
                task: Some(fresh_id()),
                context: context.or(Some(fresh_id())),
            },
        );
        let task = Task {
            ids,
            status: status(State::Working, None),
            history: vec![message],
            ..Task::default()
        };
        let row = Row::new(&task, &work);
        // On a task of its own, since a caller who hangs up must not leave a stored task that nothing runs.
        let opening = tokio::spawn(async move {
            let turn = Self::register(host.clone(), task, work);
            match host.store.create(row).await.transpose() {
                None => {
                    let updates = feed::follow(turn.feed.subscribe());
                    tokio::spawn(turn.run());
                    Ok(Opened::New(updates))
                }
                Some(first) => {
                    lock(&host.open_tasks).remove(&turn.id);
                    first.map(Opened::Before).inspect_err(|error| {
                        host.notes.add(format!("a message was refused: {error}"))
                    })
                }
            }
        });
        Ok(opening
            .await
            .map_err(|_| Refusal::new(Code::Internal, "the host is stopping"))??)
    }

    /// A task that waited goes on waiting. One that was running has failed.
    pub async fn recover_all(host: &Arc<Host>) -> Result<(), StoreError> {
        let mut failures = Vec::new();
        for (task, mut work) in host.store.unfinished().await? {
            if task.status.state != State::InputRequired {
                failures.push(host.store.save(Row::new(
                    &Task {
                        status: failed(INTERRUPTED_TASK),
                        ..task
                    },
                    &work,
                )));
                continue;
            }
            for call in work
                .calls_mut()
                .iter_mut()
                .filter(|call| call.stage == Stage::Running)
            {
                call.stage = Stage::failed(INTERRUPTED_CALL);
            }
            tokio::spawn(Self::register(host.clone(), task, work).run());
        }
        let count = future::try_join_all(failures).await?.len();
        if count > 0 {
            host.notes.add(format!(
                "tasks that were running when the host stopped, and have now failed: {count}"
            ));
        }
        Ok(())
    }
}
