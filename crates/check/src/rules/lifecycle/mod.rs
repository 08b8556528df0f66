//! Rules on the order of a task's events.

pub mod context_id_changed;
pub mod event_after_terminal;
pub mod event_order;
pub mod final_flag;
pub mod first_event;
pub mod no_terminal_state;
pub mod stray_message;
pub mod task_failed;
pub mod task_id_changed;
