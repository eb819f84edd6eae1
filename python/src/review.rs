//! The live review.

use std::sync::Arc;

use colabel::live;
use pyo3::prelude::*;

use crate::results::Finished;
use crate::work;

#[pyclass(frozen)]
pub(crate) struct LivePage {
    pub inner: Arc<live::LivePage>,
    pub min_confidence: f32,
}

#[pymethods]
impl LivePage {
    fn address(&self) -> String {
        self.inner.address()
    }

    fn open_browser(&self, watcher: &Bound<'_, PyAny>) -> PyResult<()> {
        let page = self.inner.clone();
        work::run(watcher, move |progress| {
            page.open_browser(progress);
            Ok(())
        })
    }

    fn result(&self, watcher: &Bound<'_, PyAny>) -> PyResult<Finished> {
        let page = self.inner.clone();
        let finished = work::run(watcher, move |progress| page.result(progress))?;
        Ok(Finished::new(finished, self.min_confidence))
    }

    fn close(&self, watcher: &Bound<'_, PyAny>) -> PyResult<()> {
        let page = self.inner.clone();
        work::run(watcher, move |progress| page.close(progress).map(drop))
    }
}
