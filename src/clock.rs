//! The wall clock, which may be set to anything. It dates what people read, and never decides an order.

use std::time::{Duration, SystemTime};

/// The last second of 9999, past which RFC 3339 has no dates.
const LAST: Duration = Duration::from_secs(253_402_300_799);

/// How long after the start of 1970 `time` is, within the years that can be stored and written.
pub(crate) fn since_1970(time: SystemTime) -> Duration {
    let since = time.duration_since(SystemTime::UNIX_EPOCH);
    since.unwrap_or_default().min(LAST)
}

/// The present, within those years.
pub(crate) fn now() -> SystemTime {
    SystemTime::UNIX_EPOCH + since_1970(SystemTime::now())
}

/// Whether the clock is within them.
pub(crate) fn is_plausible() -> bool {
    ![Duration::ZERO, LAST].contains(&since_1970(SystemTime::now()))
}

/// `time` in RFC 3339.
pub(crate) fn written(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + since_1970(time)).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_time_can_be_written() {
        assert_eq!(
            written(SystemTime::UNIX_EPOCH - LAST / 100),
            "1970-01-01T00:00:00Z"
        );
        assert_eq!(
            written(SystemTime::UNIX_EPOCH + 2 * LAST),
            "9999-12-31T23:59:59Z"
        );
    }
}
