//! One message of the journal, for people and as JSON.

use serde_json::{Value, json};

use crate::protocol::{Distance, Mean, Message};
use crate::text::{quoted, some_of};

/// Everything in a message.
pub(super) fn decoded(bytes: &[u8]) -> Value {
    match Message::decode_stored(bytes) {
        Ok(Message::Round(session, round)) => {
            let mean = |mean: &Mean| json!({"class": mean.class, "rows": mean.rows, "values": round.values(mean)});
            let distance = |distance: &Distance| json!({"class": distance.class, "distance": distance.value()});
            let (means, distances): (Vec<_>, Vec<_>) = (
                round.means.iter().map(mean).collect(),
                round.distances.iter().map(distance).collect(),
            );
            let mut shown = json!({"kind": "round", "session": session.to_string(), "round": round.index, "means": means, "distances": distances});
            if !round.centre.is_empty() {
                shown["centre"] = json!(round.centre);
            }
            shown
        }
        Ok(Message::Hello(hello)) => json!({
            "kind": "hello", "dataset": hello.dataset, "features": hello.terms.schema, "settings": hello.terms.method,
            "nonce": data_encoding::HEXLOWER.encode(&hello.nonce), "unfinished": hello.unfinished.map(|id| id.to_string()),
        }),
        Ok(Message::Resume(held)) => {
            let held = held
                .iter()
                .flatten()
                .map(|h| json!({"session": h.session.to_string(), "received": h.received, "outdated": h.outdated}));
            json!({"kind": "resume", "held": held.collect::<Vec<_>>()})
        }
        Ok(Message::Finished(session)) => {
            json!({"kind": "finished", "session": session.to_string()})
        }
        Ok(Message::Latest(session)) => {
            json!({"kind": "latest", "session": session.map(|id| id.to_string())})
        }
        Ok(Message::Wake(dataset)) => json!({"kind": "wake", "dataset": dataset}),
        Ok(Message::Ping) => json!({"kind": "ping"}),
        Ok(Message::Refuse(refusal)) => json!({"kind": "refusal", "cause": refusal}),
        Ok(Message::Excuse(hindrance, dataset)) => {
            json!({"kind": "excuse", "cause": hindrance, "dataset": dataset})
        }
        Err(error) => json!({"kind": "unreadable", "cause": error.to_string()}),
    }
}

/// The lines of a message, from its `envelope` and its decoded `content`. With `all_values`, no mean is cut short.
pub(super) fn as_text(envelope: &Value, mut content: Value, all_values: bool) -> Vec<String> {
    let text = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    let mut take = |name: &str| {
        content
            .as_object_mut()
            .and_then(|fields| fields.remove(name))
            .unwrap_or_default()
    };
    let kind = take("kind");
    let means = take("means");
    let distances = take("distances");
    let centre = take("centre");
    let towards = if envelope["direction"] == "sent" {
        "sent to"
    } else {
        "received from"
    };
    let fields = content
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null());
    let mut lines = vec![format!(
        "{} {towards} {}: {}, {} bytes",
        text(&envelope["time"]),
        text(&envelope["peer"]),
        text(&kind),
        envelope["bytes"]
    )];
    lines.extend(fields.map(|(name, value)| format!("    {name}: {}", text(value))));
    let numbers = |values: &Value| {
        let values = values.as_array().into_iter().flatten();
        let values: Vec<String> = values
            .map(|value| format!("{:.5}", value.as_f64().unwrap_or(f64::NAN)))
            .collect();
        some_of(&values, if all_values { usize::MAX } else { 4 })
    };
    if !centre.is_null() {
        lines.push(format!("    mean of all cells: {}", numbers(&centre)));
    }
    for mean in means.as_array().into_iter().flatten() {
        let shown = numbers(&mean["values"]);
        lines.push(format!(
            "    mean of {} over {} rows: {shown}",
            quoted(&text(&mean["class"])),
            mean["rows"]
        ));
    }
    for distance in distances.as_array().into_iter().flatten() {
        lines.push(format!(
            "    from the mean of {} to the nearest unknown cell: {}",
            quoted(&text(&distance["class"])),
            distance["distance"]
        ));
    }
    lines
}
