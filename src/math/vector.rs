//! Operations on slices of numbers.

use pulp::{Arch, Simd, WithSimd};

const LANES: usize = 16;

/// The sum of the products of two slices' values or, with `APART`, of their squared differences.
struct PairSum<'a, const APART: bool>(&'a [f32], &'a [f32]);

impl<const APART: bool> PairSum<'_, APART> {
    #[inline(always)]
    fn add<S: Simd>(simd: S, a: S::f32s, b: S::f32s, sum: S::f32s) -> S::f32s {
        if APART {
            let gap = simd.sub_f32s(a, b);
            return simd.mul_add_e_f32s(gap, gap, sum);
        }
        simd.mul_add_e_f32s(a, b, sum)
    }
}

impl<const APART: bool> WithSimd for PairSum<'_, APART> {
    type Output = f32;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f32 {
        let length = self.0.len().min(self.1.len());
        let (a, a_rest) = S::as_simd_f32s(&self.0[..length]);
        let (b, b_rest) = S::as_simd_f32s(&self.1[..length]);
        // Two sums in turn, so that one addition need not wait for the last.
        let mut sum = simd.splat_f32s(0.0);
        let mut other = Self::add(
            simd,
            simd.partial_load_f32s(a_rest),
            simd.partial_load_f32s(b_rest),
            sum,
        );
        for (&a, &b) in a.iter().zip(b) {
            sum = std::mem::replace(&mut other, Self::add(simd, a, b, sum));
        }
        simd.reduce_sum_f32s(simd.add_f32s(sum, other))
    }
}

/// Runs `work`, as far as it is inlined, with the widest vector instructions that this processor has.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    Arch::new().dispatch(work)
}

/// The inner product.
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    Arch::new().dispatch(PairSum::<false>(a, b))
}

/// The squared Euclidean distance.
pub(crate) fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    Arch::new().dispatch(PairSum::<true>(a, b))
}

/// `a - b`.
pub(crate) fn difference(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// The cosine of the angle, or zero if either is zero.
pub(crate) fn cosine(a: &[f32], b: &[f32]) -> f32 {
    dot(a, b) / (norm(a) * norm(b)).max(1e-12)
}

/// The mean, or zero if there are no values.
pub(crate) fn mean(values: impl IntoIterator<Item = f32>) -> f32 {
    let (sum, count) = values
        .into_iter()
        .fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    sum / count.max(1) as f32
}

/// The Euclidean length.
pub(crate) fn norm(a: &[f32]) -> f32 {
    dot(a, a).sqrt()
}

/// Adds `factor * other` to `target`.
#[inline(always)]
pub(crate) fn add_scaled(target: &mut [f32], factor: f32, other: &[f32]) {
    for (target, other) in target.iter_mut().zip(other) {
        *target += factor * other;
    }
}

/// Multiplies every value by `factor`.
pub(crate) fn scale(target: &mut [f32], factor: f32) {
    target.iter_mut().for_each(|t| *t *= factor);
}

/// Scales to unit length. A zero vector stays zero.
pub(crate) fn normalise(target: &mut [f32]) {
    scale(target, 1.0 / norm(target).max(1e-12));
}

/// Scales to a sum of one. A zero vector stays zero.
pub(crate) fn to_shares(target: &mut [f32]) {
    scale(target, 1.0 / target.iter().sum::<f32>().max(1e-30));
}

/// Turns `scores` into probabilities. `logit` is given each one's gap to the best, which is never positive.
pub(crate) fn softmax(scores: &mut [f32], logit: impl Fn(f32) -> f32) {
    let best = max(scores);
    for score in scores.iter_mut() {
        *score = logit(*score - best).exp();
    }
    to_shares(scores);
}

/// For each of `count` groups, the places in `groups` that have its number.
pub(crate) fn members(groups: impl IntoIterator<Item = usize>, count: usize) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); count];
    for (place, group) in groups.into_iter().enumerate() {
        members[group].push(place);
    }
    members
}

/// The largest value, or minus infinity if there is none.
pub(crate) fn max(values: &[f32]) -> f32 {
    let larger = |best: f32, &value: &f32| if value > best { value } else { best };
    let (runs, rest) = values.as_chunks::<LANES>();
    let mut lanes = [f32::NEG_INFINITY; LANES];
    for run in runs {
        lanes = std::array::from_fn(|lane| larger(lanes[lane], &run[lane]));
    }
    lanes.iter().chain(rest).fold(f32::NEG_INFINITY, larger)
}

/// The position of the first largest value.
pub(crate) fn argmax(values: &[f32]) -> usize {
    let best = max(values);
    values.iter().position(|&v| v == best).unwrap_or(0)
}

/// The positions of the `k` largest values, largest first; the earlier position wins a tie.
pub(crate) fn largest(values: &[f32], k: usize) -> Vec<usize> {
    let by_value = |a: &usize, b: &usize| values[*b].total_cmp(&values[*a]).then(a.cmp(b));
    let mut order: Vec<usize> = (0..values.len()).collect();
    if k < order.len() {
        order.select_nth_unstable_by(k, by_value);
        order.truncate(k);
    }
    order.sort_unstable_by(by_value);
    order
}

/// Shannon entropy in nats.
pub(crate) fn entropy(shares: &[f32]) -> f32 {
    -shares
        .iter()
        .filter(|&&p| p > 0.0)
        .map(|p| p * p.ln())
        .sum::<f32>()
}

/// The value that a share `q` of the values lies below, if there are any.
pub(crate) fn quantile(values: impl IntoIterator<Item = f32>, q: f32) -> Option<f32> {
    let mut values: Vec<f32> = values.into_iter().collect();
    values.sort_unstable_by(f32::total_cmp);
    let place = q * values.len().checked_sub(1)? as f32;
    let low = values[place.floor() as usize];
    let high = values[place.ceil() as usize];
    Some(low + (high - low) * place.fract())
}

/// The middle value, if there are any.
pub(crate) fn median(values: impl IntoIterator<Item = f32>) -> Option<f32> {
    quantile(values, 0.5)
}
