//! Collects what the reading of a file assumed or left out, so that it never guesses in silence.

/// The steps that were taken, each once.
#[derive(Clone, Debug, Default)]
pub(super) struct Notes {
    /// What the events were found in, if a tool wrote them and so their framing is not the agent's.
    layouts: Vec<&'static str>,
    left_out: Vec<&'static str>,
    remarks: Vec<&'static str>,
}

impl Notes {
    pub fn read_as(&mut self, layout: &'static str) {
        add_once(&mut self.layouts, layout);
    }

    pub fn leave_out(&mut self, what: &'static str) {
        add_once(&mut self.left_out, what);
    }

    pub fn remark(&mut self, sentence: &'static str) {
        add_once(&mut self.remarks, sentence);
    }

    pub fn is_empty(&self) -> bool {
        self.layouts.is_empty() && self.left_out.is_empty() && self.remarks.is_empty()
    }

    /// Whether a tool wrote the events.
    pub fn is_reframed(&self) -> bool {
        !self.layouts.is_empty()
    }

    pub fn sentences(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if self.is_reframed() {
            sentences.push(format!(
                "read as {}, so the framing is not judged (`curl -sNi` keeps it)",
                self.layouts.join(" with ")
            ));
        }
        sentences.extend(self.remarks.iter().map(|remark| (*remark).to_owned()));
        if !self.left_out.is_empty() {
            sentences.push(format!("left out: {}", self.left_out.join(", ")));
        }
        sentences
    }
}

fn add_once(list: &mut Vec<&'static str>, item: &'static str) {
    if !list.contains(&item) {
        list.push(item);
    }
}
