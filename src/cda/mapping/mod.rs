//! The dual mapping (Eq. 2-10). Each site minimises its own block of Eq. 9, over its own `W`, which acts on row vectors.

mod block;
mod hinge;
mod loss;
mod solve;
#[cfg(test)]
mod tests;

pub(crate) use block::{Guessed, Shared, fit};
pub(crate) use loss::{Hinge, Impostor, Loss, Term};
pub(crate) use solve::minimise;
