//! The site's promises, tested without a process or a socket.

mod faults;
mod ledger;
mod lessons;
mod method;
mod situations;
