//! What is wrong with a file. Readers say what and where in it, and their caller adds its name.

pub(super) type Fault = Box<dyn std::error::Error + Send + Sync>;

pub(super) type Reading<T> = Result<T, Fault>;
