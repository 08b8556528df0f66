//! What is known of how an exchange was saved: how it was read, and where it stands in its file.

/// How one exchange was read from its file.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// What was assumed, changed or left out in the reading, in words for the user.
    pub notes: Vec<String>,
    /// `None` if the body's lines are not the file's, as in a capture.
    pub lines: Option<LineMap>,
    /// The events were framed here, since the file did not keep their framing.
    pub is_reframed: bool,
    /// A hash of the request's headers that name its caller, which the records leave out.
    pub caller: u64,
    /// The file has other calls that could not be read.
    pub has_skipped_calls: bool,
}

/// Gives the place in the file of each line of a body.
#[derive(Clone, Debug, Default)]
pub struct LineMap {
    /// Sorted by `body_line`. Each reaches up to the next.
    stretches: Vec<Stretch>,
    length: u32,
}

/// Lines that follow one another in both the body and the file.
#[derive(Clone, Copy, Debug)]
struct Stretch {
    body_line: u32,
    file_line: u32,
    shift: Option<i32>,
}

impl LineMap {
    /// The map of a body that stands in its file as it was sent, from `file_line` on.
    pub fn starting_at(file_line: u32) -> Self {
        let mut map = Self::default();
        map.push(file_line, Some(0));
        map
    }

    /// Adds the body's next line. `shift` turns its columns into the file's, if a shift can.
    pub(super) fn push(&mut self, file_line: u32, shift: Option<i32>) {
        self.length += 1;
        let is_implied = self.line(self.length) == Some(file_line)
            && self.stretches.last().map(|last| last.shift) == Some(shift);
        if !is_implied {
            self.stretches.push(Stretch {
                body_line: self.length,
                file_line,
                shift,
            });
        }
    }

    /// The line in the file. Lines count from 1.
    pub fn line(&self, body_line: u32) -> Option<u32> {
        let stretch = self.stretch_of(body_line)?;
        stretch.file_line.checked_add(body_line - stretch.body_line)
    }

    /// The column in the file, or `None` if the line was rewritten.
    pub fn column(&self, body_line: u32, column: u32) -> Option<u32> {
        column.checked_add_signed(self.stretch_of(body_line)?.shift?)
    }

    fn stretch_of(&self, body_line: u32) -> Option<&Stretch> {
        let after = self
            .stretches
            .partition_point(|stretch| stretch.body_line <= body_line);
        self.stretches.get(after.checked_sub(1)?)
    }
}
