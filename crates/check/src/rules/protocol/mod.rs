//! Rules on the shape of each event.

pub mod mixed_versions;
pub mod rpc_envelope;
pub mod rpc_error;
pub mod rpc_id_mismatch;
pub mod schema;
pub mod unknown_state;
