//! Rules that judge several calls together.

pub mod history_lost;
pub mod request_repeated;
pub mod request_to_finished_task;
pub mod task_not_followed;
