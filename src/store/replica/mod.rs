//! What the replicas of experiments and of bandits have in common: the threads that sync them, their
//! standing with the store, their health, and the key that signs their tickets.

mod background;
mod health;
mod key;
mod name;
mod pool;
mod standing;

pub(crate) use self::background::{Background, Syncing};
pub use self::health::Health;
pub(crate) use self::health::Monitor;
pub(crate) use self::key::{Key, system_random};
pub use self::name::MAX_NAME_BYTES;
pub(crate) use self::name::check_name;
pub(crate) use self::standing::Standing;
