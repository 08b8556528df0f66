//! The limit on open files, which bounds how many streams a process can hold.

/// The usual soft limit of 1,024 is there for `select`, which nothing here calls.
pub fn raise_the_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        /// macOS has no hard limit, yet refuses more than this.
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
