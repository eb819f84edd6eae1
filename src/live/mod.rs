//! The report as a live page on loopback, which learns from each answer.

mod guard;
mod routes;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use tokio::sync::watch;

use self::guard::Guard;
use crate::progress::Progress;
use crate::site::{Finished, Job, Review, Site};
use crate::{Error, Result, clock};

/// A review that is being served. Each answer goes to `corrections.csv` in the job's folder before the page shows it as saved.
///
/// ```no_run
/// use colabel::live::LivePage;
/// use colabel::progress::Silent;
/// use colabel::site::{Destination, Input, Job, Site};
///
/// let mut job = Job::new(Input::file("rows.csv"));
/// job.out = Some(Destination::new("result"));
/// let page = LivePage::start(&Site::usual()?, &job, 0, &Silent)?;
/// println!("Answer at {}, and then press Enter", page.address());
/// std::io::stdin().lines().next();
/// print!("{}", page.close(&Silent)?.summary(0.0));
/// # Ok::<(), colabel::Error>(())
/// ```
pub struct LivePage {
    review: Arc<Review>,
    guard: Arc<Guard>,
    /// The server ends once this is sent or dropped.
    stop: watch::Sender<()>,
}

impl LivePage {
    /// Labels the job's rows as [`Site::label`] does, and serves the page on this `port`, or on a free one if it is 0.
    pub fn start(site: &Site, job: &Job, port: u16, progress: &dyn Progress) -> Result<Self> {
        if !clock::is_plausible() {
            // HTTP dates each answer, and has no way to write such a date.
            return Err(Error::Input(
                "this machine's clock is before 1970 or after 9999; set it".into(),
            ));
        }
        let cannot_serve = |cause| {
            Error::Input(format!(
                "the page cannot be served on `port={port}`: {cause}"
            ))
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(cannot_serve)?;
        let guard = Arc::new(Guard::new(listener.local_addr().map_err(cannot_serve)?));
        let review = Arc::new(Review::open(site, job, progress)?);
        let router = routes::router(review.clone(), &guard.secret).layer(
            axum::middleware::from_fn_with_state(guard.clone(), guard::check),
        );
        let stop = serve(listener, router).map_err(cannot_serve)?;
        Ok(Self {
            review,
            guard,
            stop,
        })
    }

    /// The page's address. Whoever has it on this machine can see the rows and answer.
    pub fn address(&self) -> String {
        self.guard.address()
    }

    /// Shows the page in the user's browser, or says that there is none.
    pub fn open_browser(&self, progress: &dyn Progress) {
        if open::that_detached(self.guard.launch_address()).is_err() {
            progress.notice("No browser could be started; open the page's address in one.");
        }
    }

    /// The result of every answer so far.
    pub fn result(&self, progress: &dyn Progress) -> Result<Arc<Finished>> {
        self.review.result(progress)
    }

    /// Stops serving, waits until the folder has the result of every answer, and gives that.
    pub fn close(&self, progress: &dyn Progress) -> Result<Arc<Finished>> {
        progress.phase("Writing");
        self.stop.send_replace(());
        self.review.close(progress)
    }
}

/// Serves on a thread of its own, until the sender is used or dropped.
fn serve(listener: TcpListener, router: axum::Router) -> std::io::Result<watch::Sender<()>> {
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let listener = {
        let _inside = runtime.enter();
        tokio::net::TcpListener::from_std(listener)?
    };
    let (stop, mut stopped) = watch::channel(());
    std::thread::Builder::new().spawn(move || {
        runtime.block_on(async {
            tokio::select! {
                _ = axum::serve(listener, router) => {}
                _ = stopped.changed() => {}
            }
        });
    })?;
    Ok(stop)
}
