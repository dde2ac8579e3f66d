//! What every operation needs from the board: the task that is meant, the zone map, the key that signs, and the
//! hook's files.

pub mod grants;
pub mod hook_state;
pub mod signer;
pub mod tasks;
pub mod zone_map;
