//! Finding the mistakes that hardware lets pass.

mod calls;
mod checker;
mod flow;
mod hazard;
mod limits;
mod loops;
mod race;
mod release;
mod seed;
mod spin;
mod touch;
mod undefined;

pub(crate) use calls::{Calls, CallsByWarp};
pub(crate) use checker::{Checker, PROBES};
pub use hazard::{Hazard, Lack, hazards};
pub(crate) use hazard::{Landings, Suspects, Tracker};
pub(crate) use limits::{Allowance, Meter};
pub use limits::{Limits, Reason};
pub(crate) use loops::Loops;
pub(crate) use race::Roles;
pub use race::{Race, Remedy, Rival};
pub(crate) use release::polled;
pub use release::{Release, releases};
pub(crate) use seed::Dice;
pub(crate) use spin::{Digest, Repeats, Stillness};
pub(crate) use touch::{Running, Touch, shared_pitch};
pub use undefined::{Origin, Sink, Undefined};
pub(crate) use undefined::{has_effect, lone_operation};
