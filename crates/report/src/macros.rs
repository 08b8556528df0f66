//! The macro that the layouts write their lines with.

/// Appends a formatted line to a `String`. Unlike `writeln!`, it has no result to handle.
macro_rules! put {
    ($out:expr) => { $out.push('\n') };
    ($out:expr, $($format:tt)+) => {{
        use std::fmt::Write as _;
        _ = writeln!($out, $($format)+);
    }};
}
pub(crate) use put;
