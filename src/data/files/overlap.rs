//! Reads one batch of a file while the batch before is being taken in.

use super::fault::Reading;

/// Gives `take` the `first` batch, and each later one that `fill` makes, until that says that there are no more.
pub(super) fn overlapped<B: Default + Sync>(
    first: B,
    mut fill: impl FnMut(&mut B) -> Reading<bool>,
    mut take: impl FnMut(&B) -> Reading<()> + Send,
) -> Reading<()> {
    let mut full = first;
    let mut spare = B::default();
    loop {
        let mut taken = Ok(());
        let filled = rayon::in_place_scope(|scope| {
            scope.spawn(|_| taken = take(&full));
            fill(&mut spare)
        });
        // The earlier batch's fault comes first in the file.
        taken?;
        if !filled? {
            return Ok(());
        }
        std::mem::swap(&mut full, &mut spare);
    }
}
