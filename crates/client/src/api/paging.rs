//! Decides when a list that comes in pages is over, whatever the server does with its tokens.

use std::collections::HashSet;

use super::error::{Error, ErrorKind};

/// The most pages in a row that may bring no new task. A server that filters a page after reading
/// it can send many empty ones before the next task.
const MAX_IDLE_PAGES: usize = 1000;

/// What the pages of one list have brought so far.
#[derive(Default)]
pub(super) struct Paging {
    ids: HashSet<String>,
    tokens: HashSet<String>,
    previous_page: Vec<String>,
    idle_pages: usize,
    ids_before_page: usize,
}

/// What a page says about the whole list.
pub(super) struct PageOutline {
    pub(super) ids: Vec<String>,
    pub(super) next_token: Option<String>,
    /// How many tasks the server says that all pages have.
    pub(super) total: Option<u64>,
}

impl Paging {
    /// Notes a task, and returns whether no page had it before.
    pub(super) fn is_new(&mut self, id: &str) -> bool {
        self.ids.insert(id.to_owned())
    }

    pub(super) fn task_count(&self) -> usize {
        self.ids.len()
    }

    /// Returns the token to ask with next, or `None` if the list is over. Call it once the page's
    /// tasks have been noted. It fails if tasks may be left that the tokens do not lead to.
    pub(super) fn next_token(&mut self, page: PageOutline) -> Result<Option<String>, Error> {
        let Some(token) = page.next_token else {
            return Ok(None);
        };
        let count = self.ids.len();
        self.idle_pages = if count > self.ids_before_page {
            0
        } else {
            self.idle_pages + 1
        };
        self.ids_before_page = count;
        let is_same_page = !page.ids.is_empty() && page.ids == self.previous_page;
        self.previous_page = page.ids;
        // A server that keeps its place itself may give one token for all pages.
        let is_same_token = !self.tokens.insert(token.clone()) && self.idle_pages > 0;
        let repeats = is_same_page || is_same_token;
        if !repeats && self.idle_pages < MAX_IDLE_PAGES {
            return Ok(Some(token));
        }
        match page.total {
            Some(total) if total > count as u64 => Err(incomplete(format!(
                "the agent's pages lead to only {count} of its {total} tasks"
            ))),
            None if !repeats => Err(incomplete(format!(
                "the agent's list does not end: {MAX_IDLE_PAGES} pages in a row had no new task"
            ))),
            _ => Ok(None),
        }
    }
}

fn incomplete(message: String) -> Error {
    let help = "the agent must go on from `pageToken`, and end with an empty `nextPageToken`; \
        --limit stops earlier";
    Error::new(ErrorKind::Failed, message, help)
}
