//! Chooses and opens the database of `serve`.

use std::path::{Path, PathBuf};

use a2alab_agent::{OpenError, Store, StoreError};
use a2alab_runner::Problem;

pub const OTHER_DATABASE_HELP: &str = "give --db another file";
/// How many servers may run on `--port 0` at once with no `--db`.
const MAX_DEFAULT_DATABASES: usize = 100;

/// Opens the `named` database, or else the default one for `port`, so that servers can run side by
/// side. On port 0, it takes the first numbered database that is not in use.
pub fn open(named: Option<PathBuf>, port: u16) -> Result<(Store, PathBuf), Problem> {
    let tries_others = named.is_none() && port == 0;
    let mut numbers = 2..=MAX_DEFAULT_DATABASES;
    let mut path = match named {
        Some(path) => path,
        None => in_data_folder(&format!("serve-{port}.db"))?,
    };
    loop {
        let error = match Store::open(&path) {
            Ok(store) => return Ok((store, path)),
            Err(error) => error,
        };
        if tries_others
            && matches!(error, OpenError::InUse)
            && let Some(number) = numbers.next()
        {
            path.set_file_name(format!("serve-0-{number}.db"));
            continue;
        }
        let help = match error {
            OpenError::InUse => "stop that one, or give --db another file",
            OpenError::TooNew(_) => {
                "upgrade a2alab, or give --db another file; this one was not changed"
            }
            _ => OTHER_DATABASE_HELP,
        };
        return Err(Problem::new(
            format_args!("cannot use the database {}: {error}", path.display()),
            help,
        ));
    }
}

/// Describes a database that was closed with some of its tasks still in the write-ahead log.
pub fn not_whole(path: &Path, error: &StoreError) -> Problem {
    Problem::new(
        format_args!(
            "the latest tasks are still in {}-wal: {error}",
            path.display()
        ),
        "keep that file beside the database, and the next start reads both",
    )
}

fn in_data_folder(name: &str) -> Result<PathBuf, Problem> {
    let folder = dirs::data_local_dir().ok_or(Problem::new(
        "this user has no data folder",
        "give --db FILE",
    ))?;
    Ok(folder.join("a2alab").join(name))
}
