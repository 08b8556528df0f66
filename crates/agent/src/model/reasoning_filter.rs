//! Removes the reasoning with which some models open their text, so that no caller sees it.

const THINK_START: &str = "<think>";
const THINK_END: &str = "</think>";

/// Holds back the start of a model's text until it shows words that are no reasoning.
#[derive(Default)]
pub(super) struct ReasoningFilter {
    /// White space, since the reply may have nothing else, or what may be the start of a tag.
    held_back: String,
    is_thinking: bool,
    has_thought: bool,
}

impl ReasoningFilter {
    /// Takes the next text. Once words have come, returns all that there is to show so far.
    pub fn read(&mut self, text: &str) -> Option<String> {
        self.held_back += text;
        if !self.is_thinking && !self.has_thought {
            let start = self.held_back.trim_start();
            self.is_thinking = start.starts_with(THINK_START);
            if !self.is_thinking && THINK_START.starts_with(start) {
                return None;
            }
        }
        if self.is_thinking {
            let Some(end) = self.held_back.find(THINK_END) else {
                let may_begin_the_tag = self.held_back.len().saturating_sub(THINK_END.len());
                let start = self.held_back.floor_char_boundary(may_begin_the_tag);
                self.held_back.drain(..start);
                return None;
            };
            self.held_back.drain(..end + THINK_END.len());
            self.is_thinking = false;
            self.has_thought = true;
        }
        if self.has_thought {
            self.held_back = self.held_back.trim_start().to_owned();
        }
        let has_words = !self.held_back.trim_start().is_empty();
        has_words.then(|| std::mem::take(&mut self.held_back))
    }
}

#[test]
fn only_reasoning_at_the_start_is_removed_however_it_is_cut() {
    let shown = |text: &str, size: usize| {
        let mut reasoning_filter = ReasoningFilter::default();
        let mut pieces = text.as_bytes().chunks(size).flat_map(str::from_utf8);
        let first = pieces.find_map(|piece| reasoning_filter.read(piece))?;
        Some(first + &pieces.collect::<String>())
    };
    for size in [1, 3, 100] {
        let answer = shown("\n<think>Is it </b>?</think>\n\nOslo.", size);
        assert_eq!(answer.as_deref(), Some("Oslo."));
        assert_eq!(shown("<think>Never done", size), None);
        for text in [" <thing>", "Use <think> tags.</think>"] {
            assert_eq!(shown(text, size).as_deref(), Some(text));
        }
    }
}
