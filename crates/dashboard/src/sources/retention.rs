//! Decides which files of a large folder are read, and which stay in memory.

use a2alab_wire::MIB;

use super::listing::ListedFile;
use crate::exchange::MAX_SIZE;

/// A number of files, and their size together.
pub(super) struct Allowance {
    pub files: usize,
    bytes: u64,
}

const GIB: u64 = 1024 * MIB as u64;

/// The newest files, which are held whatever their verdict.
pub(super) const NEWEST: Allowance = Allowance {
    files: 500,
    bytes: GIB,
};
/// Older files, which are held if they have a fault.
pub(super) const FAULTY: Allowance = Allowance {
    files: 2000,
    bytes: GIB,
};
/// The files that are read at all.
pub(super) const READ: Allowance = Allowance {
    files: 5000,
    bytes: 2 * GIB,
};

impl Allowance {
    /// Returns how many of the first of `files` have to go, so that the rest fit.
    pub fn excess<'a>(
        &self,
        files: impl DoubleEndedIterator<Item = &'a ListedFile> + ExactSizeIterator,
    ) -> usize {
        let count = files.len();
        let mut bytes = 0;
        let fitting = files.rev().take(self.files).take_while(|file| {
            // A file that is too large is never read, so it does not count. Its refusal is shown.
            if file.stamp.size <= MAX_SIZE as u64 {
                bytes += file.stamp.size;
            }
            bytes <= self.bytes
        });
        count - fitting.count()
    }
}
