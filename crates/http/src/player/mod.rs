//! The one player of timed bytes.
//!
//! A script, a recording or an upstream server becomes a [`ResponsePlan`]. Each [`Fault`] turns
//! that plan into another, and [`ResponsePlan::play`] sends the result. So a fault works in the
//! same way on a mock, a replay and real traffic.

mod clock;
mod fault;
mod plan;
mod playback;
mod recorded;
#[cfg(test)]
mod tests;
mod transform;

pub use clock::Clock;
pub use fault::Fault;
pub use plan::{Piece, Pieces, PlannedHead, ResponsePlan, TimedPiece};
pub use recorded::{BodyEdit, RecordedBody, RecordedResponse, replayed_headers};
pub use transform::{Offset, Stall};
