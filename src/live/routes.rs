//! What the page can ask for, below its secret address.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::data::picture_type;
use crate::output::page::{Answered, Subset};
use crate::site::{Bulletin, Change, Review};
use crate::{Error, Result};

/// How long a page waits for news. A browser has few connections to one server, and its tabs must take turns.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) fn router(review: Arc<Review>, secret: &str) -> Router {
    Router::new()
        .route(&format!("/{secret}/"), get(page))
        .route(&format!("/{secret}/news"), get(news))
        .route(&format!("/{secret}/answers"), post(answer))
        .route(&format!("/{secret}/rows"), post(rows))
        .route(&format!("/{secret}/pictures/{{row}}"), get(picture))
        .with_state(review)
}

/// Runs `work`, which may block, and turns its error into words for the page.
async fn respond(
    review: Arc<Review>,
    work: impl FnOnce(&Review) -> Result<Response> + Send + 'static,
) -> Response {
    let outcome = tokio::task::spawn_blocking(move || {
        work(&review).unwrap_or_else(|error| {
            let (status, cause) = match error {
                Error::Changed(cause) => (StatusCode::CONFLICT, cause),
                Error::Input(cause) => (StatusCode::BAD_REQUEST, cause),
                other => (StatusCode::INTERNAL_SERVER_ERROR, other.to_string()),
            };
            (status, review.worded(&cause)).into_response()
        })
    });
    outcome
        .await
        .unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}

async fn page(State(review): State<Arc<Review>>) -> Response {
    respond(review, |review| {
        Ok(Html(review.now().showing.page()?).into_response())
    })
    .await
}

/// What a page has already.
#[derive(Deserialize)]
struct Seen {
    turn: Option<u64>,
    edition: Option<u64>,
}

/// Where the review stands.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Update<'a> {
    turn: u64,
    answers: Vec<Answered<'a>>,
    /// Whether the content has yet to learn from some of them.
    is_learning: bool,
    problems: Vec<String>,
    edition: u64,
    /// Unless the page has this edition, or did not ask.
    content: Option<&'a RawValue>,
}

impl<'a> Update<'a> {
    fn without_content(now: &'a Bulletin, review: &Review) -> Self {
        let finished = &now.showing.finished;
        let answers = now
            .replies
            .iter()
            .map(|reply| Answered::new(finished, reply.row, &reply.label));
        Self {
            turn: now.turn,
            answers: answers.collect(),
            is_learning: now.tried < now.answered,
            problems: now
                .trouble
                .iter()
                .chain(&now.warnings)
                .map(|text| review.worded(text))
                .collect(),
            edition: now.edition,
            content: None,
        }
    }
}

async fn news(State(review): State<Arc<Review>>, Query(seen): Query<Seen>) -> Response {
    respond(review, move |review| {
        let now = seen
            .turn
            .map_or_else(|| review.now(), |turn| review.news(turn, PATIENCE));
        if seen.turn == Some(now.turn) {
            return Ok(StatusCode::NO_CONTENT.into_response());
        }
        let update = Update {
            content: (seen.edition != Some(now.edition)).then_some(&now.showing.content),
            ..Update::without_content(&now, review)
        };
        Ok(Json(update).into_response())
    })
    .await
}

async fn answer(State(review): State<Arc<Review>>, Json(changes): Json<Vec<Change>>) -> Response {
    respond(review, move |review| {
        review.answer(&changes)?;
        Ok(Json(Update::without_content(&review.now(), review)).into_response())
    })
    .await
}

#[derive(Deserialize)]
struct Inquiry {
    subset: Subset,
    skipped: usize,
}

async fn rows(State(review): State<Arc<Review>>, Json(inquiry): Json<Inquiry>) -> Response {
    respond(review, move |review| {
        let showing = review.now().showing;
        Ok(Json(showing.listing(&inquiry.subset, inquiry.skipped)).into_response())
    })
    .await
}

/// A picture is asked for by its row, so no request names a path. A file that is no picture is not served.
async fn picture(State(review): State<Arc<Review>>, Path(row): Path<usize>) -> Response {
    respond(review, move |review| {
        let showing = review.now().showing;
        let dataset = showing.finished.dataset();
        let path = (row < dataset.rows())
            .then(|| dataset.picture(row))
            .flatten();
        let found = path.and_then(|path| Some((picture_type(&path)?, std::fs::read(&path).ok()?)));
        Ok(match found {
            Some((media_type, bytes)) => {
                ([(header::CONTENT_TYPE, media_type)], bytes).into_response()
            }
            None => StatusCode::NOT_FOUND.into_response(),
        })
    })
    .await
}
