//! The state that the routes and the background tasks share.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use a2alab_chaos::report::ChaosReport;
use a2alab_check::Options;
use a2alab_check::calls::Extent;
use a2alab_client::api::Agent;
use a2alab_http::Settings;
use a2alab_runner::Problem;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::watch;

use crate::conversation::Conversation;
use crate::exchange::{FilePlace, StoredExchange};
use crate::id::Id;
use crate::judge::JointJudge;
use crate::playbacks::{CachedPlayback, PlaybackCache};

/// Holds all that the dashboard knows. Each update wakes the pages that wait for one.
pub(crate) struct DashboardState {
    /// The options that every run is checked with.
    pub options: Arc<Options>,
    /// The HTTP settings for agents that the page connects to.
    pub http_settings: Option<Settings>,
    /// The folder that gets a capture of each run that is recorded here.
    pub save_folder: Option<PathBuf>,
    playbacks: Mutex<PlaybackCache>,
    judge: Mutex<JointJudge>,
    data: watch::Sender<DashboardData>,
}

/// The part of the state that changes.
#[derive(Default)]
pub(crate) struct DashboardData {
    /// Counts the updates, so that a page can wait for the next one.
    pub revision: u64,
    last_id: Id,
    pub exchanges: BTreeMap<Id, StoredExchange>,
    pub reports: BTreeMap<Id, StoredReport>,
    pub chats: BTreeMap<Id, Conversation>,
    /// The folders that are watched.
    pub folders: Vec<PathBuf>,
    /// Some files of those folders are not held.
    pub has_gaps: bool,
    /// The names of the captures that were saved here. Their runs are held already.
    pub own_files: HashSet<OsString>,
    /// Says why a path cannot be shown or written.
    pub path_problems: BTreeMap<PathBuf, Problem>,
    pub demo: Option<Demo>,
}

/// The demo's two chats, and the question that it suggests.
#[derive(Clone, Copy, Serialize, JsonSchema)]
pub(crate) struct Demo {
    /// The chats of the two agents.
    pub a: Id,
    pub b: Id,
    pub question: &'static str,
}

impl DashboardState {
    pub fn new(
        options: Options,
        http_settings: Option<Settings>,
        save_folder: Option<PathBuf>,
    ) -> Self {
        let data = DashboardData {
            revision: 1,
            ..DashboardData::default()
        };
        Self {
            options: Arc::new(options),
            http_settings,
            save_folder,
            playbacks: Mutex::default(),
            judge: Mutex::default(),
            data: watch::Sender::new(data),
        }
    }

    /// Calls `read` with the data, under a read lock.
    pub fn read<T>(&self, read: impl FnOnce(&DashboardData) -> T) -> T {
        read(&self.data.borrow())
    }

    /// Calls `update` with the data, under a write lock, and wakes the pages that wait.
    pub fn update<T>(&self, update: impl FnOnce(&mut DashboardData) -> T) -> T {
        let mut result = None;
        self.data.send_modify(|data| {
            data.revision += 1;
            result = Some(update(data));
        });
        result.expect("`send_modify` always calls its closure")
    }

    /// Waits until the data is no longer at `revision`.
    pub async fn changed_since(&self, revision: u64) {
        let mut receiver = self.data.subscribe();
        _ = receiver.wait_for(|data| data.revision != revision).await;
    }

    /// Judges the finished exchanges together, if they have changed. That may take long.
    pub fn judge_together(&self) {
        let mut judge = self.judge.lock();
        let (calls, extent) =
            self.read(|data| (judge.calls_to_judge(&data.exchanges), data.extent()));
        if let Some(calls) = calls {
            let verdicts = judge.judge(calls, extent, &self.options);
            self.update(|data| judge.store(verdicts, &mut data.exchanges));
        }
    }

    /// Starts an empty conversation with `agent`.
    pub fn add_chat(&self, agent: Agent) -> Id {
        let agent = agent.with_rules(self.options.clone());
        self.update(|data| {
            let id = data.next_id();
            data.chats.insert(id, Conversation::new(agent));
            id
        })
    }

    /// Returns the playback of run `id`, at `min_version` or later. Without one, it is the newest.
    pub fn playback(&self, id: Id, min_version: Option<u64>) -> Result<CachedPlayback, Problem> {
        let mut cache = self.playbacks.lock();
        let playback = self.read(|data| {
            let exchange = data.exchange(id)?;
            Ok::<_, Problem>(cache.get_or_new(id, exchange, min_version, &self.options))
        })?;
        // This may free a large playback, so it is done once updates are no longer locked out.
        cache.insert(playback.clone());
        Ok(playback)
    }
}

impl DashboardData {
    /// Only a folder is taken to hold all the calls that were made.
    fn extent(&self) -> Extent {
        if self.folders.is_empty() {
            Extent::Selection
        } else if self.has_gaps {
            Extent::WithGaps
        } else {
            Extent::Whole
        }
    }

    pub fn next_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub fn add_exchange(&mut self, exchange: StoredExchange) -> Id {
        let id = self.next_id();
        self.exchanges.insert(id, exchange);
        id
    }

    /// Stores the exchanges of one file, and puts their ids in `ids`. Those that it has already are
    /// used again, so that open pages keep their runs.
    pub fn store_file(&mut self, ids: &mut Vec<Id>, exchanges: Vec<StoredExchange>) {
        for id in ids.iter().skip(exchanges.len()) {
            self.exchanges.remove(id);
        }
        ids.resize_with(exchanges.len(), || self.next_id());
        for ((id, mut exchange), number) in ids.iter().zip(exchanges).zip(1..) {
            exchange.place = Some(FilePlace {
                file: ids[0],
                number,
            });
            if let Some(old) = self.exchanges.remove(id) {
                exchange.take_over_from(old);
            }
            self.exchanges.insert(*id, exchange);
        }
    }

    pub fn exchange(&self, id: Id) -> Result<&StoredExchange, Problem> {
        self.exchanges
            .get(&id)
            .ok_or_else(|| Problem::new("that run is no longer open", "choose one from the list"))
    }

    pub fn chat(&self, id: Id) -> Result<&Conversation, Problem> {
        self.chats.get(&id).ok_or_else(no_such_chat)
    }

    pub fn chat_mut(&mut self, id: Id) -> Result<&mut Conversation, Problem> {
        self.chats.get_mut(&id).ok_or_else(no_such_chat)
    }
}

fn no_such_chat() -> Problem {
    Problem::new("that agent is no longer connected", "connect to it again")
}

/// A report of `chaos` that the page can show.
pub(crate) struct StoredReport {
    pub label: String,
    pub report: Arc<ChaosReport>,
}
