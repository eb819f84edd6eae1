//! The messages, their validation, and the state machine that makes them. There is no socket, clock or file here.

mod machine;
mod message;
mod round;
mod terms;

pub use machine::{Outcome, Session, SharedClass, run_pair};
pub use message::{CONTROL_BYTES, Held, Hello, Message, Nonce, PROTOCOL_VERSION, Refusal, SessionId};
pub use round::{Distance, Mean, Round};
pub use terms::Terms;
