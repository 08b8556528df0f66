//! All that the dashboard holds. Each change wakes the pages that wait for one.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use a2alab_check::Options;
use a2alab_http::Settings;
use a2alab_runner::Problem;
use tokio::sync::watch;

use super::chat::Chat;
use super::demo::Demo;
use super::playbacks::Playbacks;
use super::tape::Tape;

/// Of a run or a chat. None is used twice.
pub type Id = u32;

pub struct Board {
    pub options: Arc<Options>,
    pub reach: Option<Settings>,
    pub playbacks: Playbacks,
    contents: watch::Sender<Contents>,
}

#[derive(Default)]
pub struct Contents {
    pub revision: u64,
    last_id: Id,
    pub tapes: BTreeMap<Id, Tape>,
    pub chats: BTreeMap<Id, Chat>,
    pub folders: Vec<PathBuf>,
    /// Why a path that is followed cannot be shown.
    pub troubles: BTreeMap<PathBuf, Problem>,
    pub demo: Option<Demo>,
}

impl Board {
    pub fn new(options: Options, reach: Option<Settings>) -> Self {
        let contents = watch::Sender::new(Contents {
            revision: 1,
            ..Contents::default()
        });
        Self {
            options: Arc::new(options),
            reach,
            playbacks: Playbacks::default(),
            contents,
        }
    }

    pub fn read<T>(&self, read: impl FnOnce(&Contents) -> T) -> T {
        read(&self.contents.borrow())
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut Contents) -> T) -> T {
        let mut outcome = None;
        self.contents.send_modify(|contents| {
            contents.revision += 1;
            outcome = Some(change(contents));
        });
        outcome.expect("`send_modify` always calls its closure")
    }

    pub async fn changed_since(&self, revision: u64) {
        _ = self
            .contents
            .subscribe()
            .wait_for(|contents| contents.revision != revision)
            .await;
    }
}

impl Contents {
    pub fn fresh_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub fn add(&mut self, tape: Tape) -> Id {
        let id = self.fresh_id();
        self.tapes.insert(id, tape);
        id
    }

    pub fn tape(&self, id: Id) -> Result<&Tape, Problem> {
        self.tapes
            .get(&id)
            .ok_or_else(|| Problem::new("that run is no longer open", "choose one from the list"))
    }

    pub fn chat(&self, id: Id) -> Result<&Chat, Problem> {
        self.chats.get(&id).ok_or_else(no_chat)
    }

    pub fn chat_mut(&mut self, id: Id) -> Result<&mut Chat, Problem> {
        self.chats.get_mut(&id).ok_or_else(no_chat)
    }
}

fn no_chat() -> Problem {
    Problem::new("that agent is no longer connected", "connect to it again")
}
