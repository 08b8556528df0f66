//! Which database the host uses.

use std::path::PathBuf;

use a2alab_agent::{OpenError, Store};
use a2alab_runner::Problem;

pub const OTHER_DATABASE: &str = "give --db another file";
/// How many hosts may run on `--port 0` at once with no `--db`.
const SIDE_BY_SIDE: usize = 100;

/// By default there is one for each port, so that hosts can run side by side.
pub fn open(named: Option<PathBuf>, port: u16) -> Result<(Store, PathBuf), Problem> {
    let mut others = (2..=SIDE_BY_SIDE).filter(|_| named.is_none() && port == 0);
    let mut path = named
        .clone()
        .map_or_else(|| in_data_folder(&format!("serve-{port}.db")), Ok)?;
    loop {
        let error = match Store::open(&path) {
            Ok(store) => return Ok((store, path)),
            Err(error) => error,
        };
        let help = match (&error, others.next()) {
            (OpenError::InUse, Some(number)) => {
                path.set_file_name(format!("serve-0-{number}.db"));
                continue;
            }
            (OpenError::InUse, None) => "stop that one, or give --db another file",
            (OpenError::TooNew(_), _) => {
                "upgrade a2alab, or give --db another file; this one was not changed"
            }
            _ => OTHER_DATABASE,
        };
        return Err(Problem::new(
            format_args!("cannot use the database {}: {error}", path.display()),
            help,
        ));
    }
}

fn in_data_folder(name: &str) -> Result<PathBuf, Problem> {
    let folder = dirs::data_local_dir().ok_or(Problem::new(
        "this user has no data folder",
        "give --db FILE",
    ))?;
    Ok(folder.join("a2alab").join(name))
}
