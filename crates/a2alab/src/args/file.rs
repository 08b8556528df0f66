//! Reads the small files that flags name.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use a2alab_check::yaml::MAX_SIZE;

use crate::problem::Problem;

pub fn read(path: &Path) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_SIZE as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|error| Problem::cannot_read(path, &error))? > MAX_SIZE {
        return Err(Problem::new(
            format_args!("{} is larger than the limit of 8 MiB", path.display()),
            "check that it is the right file",
        ));
    }
    Ok(bytes)
}

/// The lines that are not blank.
pub fn messages(path: &Path) -> Result<Vec<String>, Problem> {
    let bytes = read(path)?;
    let (text, _, has_bad_bytes) = encoding_rs::UTF_8.decode(&bytes);
    let lines: Vec<_> =
        text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect();
    if has_bad_bytes || text.contains('\0') {
        Err(Problem::new(format_args!("{} is not UTF-8 text", path.display()), "save it as UTF-8"))
    } else if lines.is_empty() {
        Err(Problem::new(
            format_args!("{} holds no messages", path.display()),
            "write one message on each line",
        ))
    } else {
        Ok(lines)
    }
}
