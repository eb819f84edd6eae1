//! The messages, the state machine that makes them, and how two sites resume it. There is no socket, clock or file here.
//!
//! Nothing here can see a row or a stored lesson: a round is a function of one cell table and one peer's rounds.

mod check;
mod dialogue;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod handshake;
mod learner;
mod machine;
mod message;
mod party;
mod round;
mod terms;
#[cfg(test)]
mod tests;
mod transcript;

pub(crate) use dialogue::Dialogue;
pub(crate) use handshake::{Handshake, Link, tell};
pub(crate) use learner::{Learner, Task};
pub(crate) use machine::{Session, run_pair};
pub(crate) use message::{CONTROL_BYTES, Held, Hello, Message, Refusal, SessionId};
pub(crate) use party::{Archive, Concluded, Party, Stage};
pub(crate) use round::{Distance, Mean, Round};
pub(crate) use terms::Terms;
pub(crate) use transcript::{Begin, Event, Recorder, Transcript};
