//! Tells whether the JSON gathered so far has closed its brackets, reading each byte once.

/// The depth of brackets in the JSON that has been scanned.
#[derive(Debug, Default)]
pub(crate) struct Balance {
    scanned: usize,
    depth: usize,
    opened: bool,
    pub in_string: bool,
    escaped: bool,
}

impl Balance {
    /// Whether every bracket in `data` is closed. `data` must extend what the previous call was
    /// given.
    pub fn is_closed(&mut self, data: &[u8]) -> bool {
        for &byte in &data[self.scanned..] {
            self.push(byte);
        }
        self.scanned = data.len();
        self.opened && self.depth == 0
    }

    /// Whether the bytes so far leave no bracket and no string open.
    pub fn is_outside(&self) -> bool {
        self.depth == 0 && !self.in_string
    }

    #[inline]
    pub fn push(&mut self, byte: u8) {
        match (self.in_string, byte) {
            (true, _) if self.escaped => self.escaped = false,
            (true, b'\\') => self.escaped = true,
            (_, b'"') => self.in_string = !self.in_string,
            (false, b'{' | b'[') => {
                self.depth += 1;
                self.opened = true;
            }
            (false, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }
}
