//! The site's promises, tested without a process or a socket.

mod churn;
mod continuity;
mod discovery;
mod faults;
mod folding;
mod gate;
mod histories;
mod ledger;
mod lessons;
mod method;
mod private;
mod recognition;
mod situations;
mod spellings;
