//! A site with a home. What has no class of its own in Python goes as JSON.

use std::path::PathBuf;

use colabel::report::AuditOptions;
use colabel::site::{
    self, Destination, Meeting, RESET_DISCLOSURE, Route, SESSIONS_PER_DAY, Trust, Whereabouts,
};
use colabel::{Error, live};
use pyo3::prelude::*;

use crate::data::Rows;
use crate::errors::raised;
use crate::job::Choices;
use crate::results::{Finished, json};
use crate::review::LivePage;
use crate::work;

/// `colabel._site.Meeting`.
#[derive(FromPyObject)]
struct Appointment {
    peer: String,
    listen: Option<String>,
    connect: Option<String>,
    relay: Option<String>,
    timeout: f64,
    sessions_per_day: Option<usize>,
}

impl Appointment {
    fn meeting(self) -> colabel::Result<Meeting> {
        if self.listen.is_some() && self.connect.is_some() {
            return Err(Error::Input(
                "pass only one of `listen` and `connect`".into(),
            ));
        }
        Ok(Meeting {
            peer: self.peer,
            route: self
                .listen
                .map(Route::Listen)
                .or(self.connect.map(Route::Connect)),
            relay: self.relay,
            timeout: Meeting::checked_timeout(self.timeout)
                .map_err(|cause| Error::Input(format!("`timeout` is {}; {cause}", self.timeout)))?,
            sessions_per_day: self.sessions_per_day.unwrap_or(SESSIONS_PER_DAY),
        })
    }
}

#[pyclass(frozen)]
pub(crate) struct Site(site::Site);

#[pymethods]
impl Site {
    #[new]
    fn new(home: Option<PathBuf>) -> PyResult<Self> {
        home.map_or_else(site::Site::usual, |home| Ok(site::Site::at(home)))
            .map(Self)
            .map_err(raised)
    }

    fn home(&self) -> PathBuf {
        self.0.path().to_owned()
    }

    fn init(&self, name: &str) -> PyResult<String> {
        Ok(self.0.init(name).map_err(raised)?.to_string())
    }

    fn card(&self) -> PyResult<String> {
        Ok(self.0.card().map_err(raised)?.to_string())
    }

    fn rotate(&self) -> PyResult<String> {
        Ok(self.0.rotate().map_err(raised)?.to_string())
    }

    fn peers(&self) -> PyResult<String> {
        self.0.peers().map(json).map_err(raised)
    }

    fn trust(
        &self,
        py: Python<'_>,
        card: &str,
        known_as: Option<String>,
        allow_identities: bool,
        replace: bool,
    ) -> PyResult<String> {
        let trust = Trust {
            known_as,
            allow_identities,
            replace,
        };
        py.detach(|| self.0.trust(&card.parse()?, &trust))
            .map(json)
            .map_err(raised)
    }

    fn revoke(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        py.detach(|| self.0.revoke(name)).map_err(raised)
    }

    fn label(&self, rows: Rows, choices: &str, watcher: &Bound<'_, PyAny>) -> PyResult<Finished> {
        let choices = Choices::parse(choices)?;
        let job = choices.job(rows)?;
        let site = self.0.clone();
        let finished = work::run(watcher, move |progress| site.label(&job, progress))?;
        Ok(Finished::new(finished, choices.min_confidence))
    }

    fn review(
        &self,
        rows: Rows,
        choices: &str,
        out: PathBuf,
        port: u16,
        watcher: &Bound<'_, PyAny>,
    ) -> PyResult<LivePage> {
        let choices = Choices::parse(choices)?;
        let mut out = Destination::new(out);
        out.options.min_confidence = choices.min_confidence;
        let mut job = choices.job(rows)?;
        job.out = Some(out);
        let site = self.0.clone();
        let page = work::run(watcher, move |progress| {
            live::LivePage::start(&site, &job, port, progress)
        })?;
        Ok(LivePage {
            inner: page.into(),
            min_confidence: choices.min_confidence,
        })
    }

    fn run(
        &self,
        rows: Rows,
        choices: &str,
        appointment: Appointment,
        watcher: &Bound<'_, PyAny>,
    ) -> PyResult<Finished> {
        let meeting = appointment.meeting().map_err(raised)?;
        let choices = Choices::parse(choices)?;
        let job = choices.job(rows)?;
        let site = self.0.clone();
        let finished = work::run(watcher, move |progress| site.run(&job, meeting, progress))?;
        Ok(Finished::new(finished, choices.min_confidence))
    }

    /// As text and as JSON.
    fn inspect(
        &self,
        rows: Rows,
        choices: &str,
        peer: Option<String>,
        watcher: &Bound<'_, PyAny>,
    ) -> PyResult<(String, String)> {
        let job = Choices::parse(choices)?.job(rows)?;
        let site = self.0.clone();
        let inspection = work::run(watcher, move |progress| {
            site.inspect(&job, peer.as_deref(), progress)
        })?;
        Ok((inspection.to_string(), json(inspection)))
    }

    fn check(
        &self,
        rows: Option<Rows>,
        choices: &str,
        peer: String,
        connect: Option<String>,
        relay: Option<String>,
        watcher: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let choices = Choices::parse(choices)?;
        let job = rows.map(|rows| choices.job(rows)).transpose()?;
        let site = self.0.clone();
        work::run(watcher, move |progress| {
            site.check(
                &peer,
                &Whereabouts { connect, relay },
                job.as_slice(),
                progress,
            )
            .map(drop)
        })
    }

    fn audit(
        &self,
        peer: Option<String>,
        totals: bool,
        json: bool,
        watcher: &Bound<'_, PyAny>,
    ) -> PyResult<String> {
        let options = AuditOptions {
            peer,
            totals,
            values: false,
            json,
        };
        let site = self.0.clone();
        let text = work::run(watcher, move |_| {
            let mut text = Vec::new();
            site.audit(&options, &mut text).map(|()| text)
        })?;
        Ok(String::from_utf8(text)?)
    }

    fn forget(&self, rows: Option<Rows>, watcher: &Bound<'_, PyAny>) -> PyResult<String> {
        let input = rows.map(Rows::input).transpose()?;
        let site = self.0.clone();
        work::run(watcher, move |progress| {
            site.forget(input.as_ref(), progress).map(json)
        })
    }

    fn reset_ledger(
        &self,
        rows: Rows,
        choices: &str,
        yes: bool,
        watcher: &Bound<'_, PyAny>,
    ) -> PyResult<String> {
        if !yes {
            let refusal = format!(
                "nothing was changed, because {RESET_DISCLOSURE}. Pass `yes=true` to go ahead"
            );
            return Err(raised(Error::Privacy(refusal)));
        }
        let job = Choices::parse(choices)?.job(rows)?;
        let site = self.0.clone();
        work::run(watcher, move |progress| {
            site.reset_ledger(&job, progress).map(json)
        })
    }
}
