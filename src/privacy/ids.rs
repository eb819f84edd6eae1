//! What ids and values say about which row is which.

pub(super) fn hash(id: &str) -> u64 {
    u64::from_le_bytes(
        *blake3::hash(id.as_bytes())
            .as_bytes()
            .first_chunk()
            .unwrap_or(&[0; 8]),
    )
}

/// A hash of a row's values in any order.
pub(super) fn unordered_hash(row: &[f32]) -> u64 {
    let mix = |value: &f32| {
        let spread = u64::from(value.to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (spread ^ spread >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93)
    };
    row.iter().map(mix).fold(0, u64::wrapping_add)
}

/// Whether the ids count the rows (`0`, `1`, … or `row-1`, `row-2`, …), and so may shift when one is deleted.
pub(super) fn are_positions(ids: &[String]) -> bool {
    let number = |id: &String| {
        id[id.trim_end_matches(|c: char| c.is_ascii_digit()).len()..]
            .parse::<usize>()
            .ok()
    };
    [0, 1].iter().any(|first| {
        ids.iter()
            .enumerate()
            .all(|(row, id)| number(id) == Some(first + row))
    })
}

/// Whether they are nothing but that count, as in a file without ids.
pub(super) fn is_plain_count(ids: &[String]) -> bool {
    are_positions(ids)
        && ids
            .iter()
            .all(|id| id.bytes().all(|byte| byte.is_ascii_digit()))
}
