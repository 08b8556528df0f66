//! Keeps what a service prints, in a private file and without its credentials.
//!
//! The service writes to a file that has no name, so that nothing of it stays behind however a run
//! ends. The log is a masked copy of that file.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use a2alab_capture::Chunk;
use a2alab_capture::mask::{BodyMasker, Mask, RecentSecrets, SecretFollower};
use a2alab_check::LiveMask;
use a2alab_wire::masking::json_format;

const BUFFER_SIZE: u64 = 64 * 1024;
const TAIL_LINES: usize = 15;
const TAIL_BYTES: u64 = 4096;

/// The output of one service, over all its restarts.
pub struct ServiceOutput {
    writer: File,
    reader: File,
    log: RefCell<MaskedLog>,
}

struct MaskedLog {
    path: PathBuf,
    /// The file is created when there is something to write.
    file: Option<File>,
    /// How many bytes of the output have been read.
    read: u64,
    mask: Mask,
    keys: SecretFollower,
    masker: BodyMasker,
    live_mask: LiveMask,
}

impl ServiceOutput {
    /// Prepares the log at `path`, which hides the secrets of `mask` and the `keys` that pass taps.
    pub fn create(path: PathBuf, mask: &Mask, keys: &RecentSecrets) -> io::Result<Self> {
        let output = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
        Ok(Self {
            writer: File::options().append(true).open(output.path())?,
            reader: output.reopen()?,
            log: RefCell::new(MaskedLog {
                path,
                file: None,
                read: 0,
                mask: mask.clone(),
                keys: keys.follower(),
                masker: mask.growing_body(json_format()),
                live_mask: LiveMask::default(),
            }),
        })
    }

    pub fn log_path(&self) -> PathBuf {
        self.log.borrow().path.clone()
    }

    /// Returns a handle for the service to write to.
    pub(crate) fn writer(&self) -> io::Result<File> {
        self.writer.try_clone()
    }

    /// Returns how many bytes the service has written.
    pub fn length(&self) -> u64 {
        self.reader.metadata().map_or(0, |output| output.len())
    }

    /// Returns the output from offset `start` on, unmasked, but no more than its last `max_bytes`.
    pub fn unmasked(&self, start: u64, max_bytes: u64) -> String {
        read_tail(&self.reader, start, max_bytes).unwrap_or_default()
    }

    /// Returns the last lines of the log, with all that the service has written, unless it is blank.
    pub fn masked_tail(&self) -> Option<String> {
        self.update_log(true);
        let log = File::open(self.log_path()).ok()?;
        let text = read_tail(&log, 0, TAIL_BYTES).ok()?;
        // A key may have been printed before it passed a tap.
        let text = self.log.borrow().mask.text(&text);
        let lines: Vec<_> = text.lines().collect();
        let tail = lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n");
        (!tail.trim().is_empty()).then_some(tail)
    }

    /// Copies the new lines to the log, and with `is_last` an unfinished one too.
    ///
    /// A log that cannot be written is no reason to fail a test, so errors are ignored.
    pub fn update_log(&self, is_last: bool) {
        _ = self
            .log
            .borrow_mut()
            .copy(&self.reader, self.length(), is_last);
    }
}

impl Drop for ServiceOutput {
    fn drop(&mut self) {
        self.update_log(true);
    }
}

impl MaskedLog {
    fn copy(&mut self, output: &File, length: u64, is_last: bool) -> io::Result<()> {
        self.keys.update(&self.mask, &mut self.masker);
        let mut masked = Vec::new();
        while self.read < length {
            let size = BUFFER_SIZE.min(length - self.read);
            let bytes = read_at(output, self.read, size)?;
            self.read += size;
            self.masker
                .feed(Chunk::new(None, bytes), |chunk| masked.push(chunk));
            self.write(std::mem::take(&mut masked))?;
        }
        if is_last {
            self.masker.flush(|chunk| masked.push(chunk));
        }
        self.write(masked)
    }

    fn write(&mut self, chunks: Vec<Chunk>) -> io::Result<()> {
        if chunks.is_empty() {
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(a2alab_runner::create_private(&self.path)?),
        };
        for piece in chunks.iter().flat_map(Chunk::confirmed_pieces) {
            file.seek(SeekFrom::Start(piece.range.start))?;
            io::copy(
                &mut io::repeat(b'*').take(piece.range.end - piece.range.start),
                file,
            )?;
        }
        let mut bytes: Vec<_> = chunks.into_iter().flat_map(|chunk| chunk.bytes).collect();
        self.live_mask.body(json_format(), &mut bytes);
        let mut masked = Vec::with_capacity(bytes.len());
        for part in bytes.utf8_chunks() {
            masked.extend(a2alab_check::masked(part.valid()).as_bytes());
            masked.extend(part.invalid());
        }
        file.seek(SeekFrom::End(0))?;
        file.write_all(&masked)
    }
}

fn read_tail(file: &File, start: u64, max_bytes: u64) -> io::Result<String> {
    let tail_start = file.metadata()?.len().saturating_sub(max_bytes);
    let bytes = read_at(file, start.max(tail_start), max_bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn read_at(mut file: &File, start: u64, max_bytes: u64) -> io::Result<Vec<u8>> {
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    file.take(max_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}
