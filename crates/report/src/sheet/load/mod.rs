//! Builds the sheets for `load`, and for `compare` on two load results.

mod charts;
mod comparison;
mod result;
mod tables;
mod units;

pub(crate) use comparison::of_compared_loads;
pub(crate) use result::of_load;
