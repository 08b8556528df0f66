//! The limit on open files, which bounds how many streams a process can hold.

/// Raises the soft limit on open files as far as the system allows. The usual 1,024 protects users
/// of `select`, which nothing here calls.
pub fn raise_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        /// The most that macOS accepts, although it reports no hard limit.
        const OPEN_MAX: u64 = 10_240;
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        let raised = current.map(|current| current.max(maximum.unwrap_or(OPEN_MAX)));
        _ = setrlimit(
            Resource::Nofile,
            Rlimit {
                current: raised,
                maximum,
            },
        );
    }
}
