//! Feeds any bytes to the message decoder, and any round that it accepts to a session.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    colabel::fuzz_message(bytes);
});
