//! Where runs come from: saved traffic, the paths that are followed, and live exchanges.

mod follower;
mod live;
mod saved;

pub use follower::Follower;
pub use live::Recorder;
pub use saved::{MAX_FILE_SIZE, tapes_of};
