//! QUIC with both keys pinned. It moves framed bytes, and knows nothing of what they mean.

mod address;
mod connection;
mod endpoint;
mod stream;
mod tls;

pub use address::{bind, resolve};
pub use connection::{Closing, Connection};
pub use endpoint::{Listener, Purpose, Transport};
pub use stream::{Link, Stream};
pub use tls::{Credentials, Trusted};
