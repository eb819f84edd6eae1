//! Who may use the page: whoever has its secret address, from this machine, and through no other site's page.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use data_encoding::HEXLOWER;

/// What every answer says to the browser. The page has a policy of its own besides.
const HEADERS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("content-security-policy", "frame-ancestors 'none'"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub(super) struct Guard {
    socket: SocketAddr,
    pub secret: String,
    /// Stands for the secret once. Other users can see the command that starts a browser.
    ticket: String,
    is_ticket_used: AtomicBool,
}

fn random_word() -> String {
    HEXLOWER.encode(&rand::random::<[u8; 16]>())
}

/// Hashes are compared in constant time.
fn is_same(one: &str, other: &str) -> bool {
    blake3::hash(one.as_bytes()) == blake3::hash(other.as_bytes())
}

impl Guard {
    pub(super) fn new(socket: SocketAddr) -> Self {
        Self {
            socket,
            secret: random_word(),
            ticket: random_word(),
            is_ticket_used: AtomicBool::new(false),
        }
    }

    pub(super) fn address(&self) -> String {
        format!("http://{}/{}/", self.socket, self.secret)
    }

    /// An address that leads to the page once.
    pub(super) fn launch_address(&self) -> String {
        format!("http://{}/{}/", self.socket, self.ticket)
    }

    /// Another host is a name that a site has pointed at this machine, and another origin is that site's page.
    fn is_from_own_page(&self, headers: &HeaderMap) -> bool {
        let hosts = [
            self.socket.to_string(),
            format!("localhost:{}", self.socket.port()),
        ];
        let Some(host) = hosts
            .iter()
            .find(|&host| headers.get(header::HOST).is_some_and(|given| given == host))
        else {
            return false;
        };
        headers
            .get(header::ORIGIN)
            .is_none_or(|origin| *origin == format!("http://{host}"))
    }

    /// What a request gets in place of what it asks for, if it may not have that.
    fn objection(&self, request: &Request) -> Option<Response> {
        if !self.is_from_own_page(request.headers()) {
            return Some(
                (
                    StatusCode::FORBIDDEN,
                    "this review answers only its own page",
                )
                    .into_response(),
            );
        }
        let path = request.uri().path();
        let word = path.split('/').nth(1).unwrap_or_default();
        let is_secret = is_same(word, &self.secret);
        if is_secret && path.matches('/').count() > 1 {
            return None;
        }
        if is_secret
            || (is_same(word, &self.ticket) && !self.is_ticket_used.swap(true, Ordering::Relaxed))
        {
            return Some(Redirect::to(&format!("/{}/", self.secret)).into_response());
        }
        Some(
            (
                StatusCode::NOT_FOUND,
                "this is not the review's address; open the whole of the one that it printed when it started",
            )
                .into_response(),
        )
    }
}

pub(super) async fn check(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match guard.objection(&request) {
        Some(objection) => objection,
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}
