//! `review`.

use std::sync::mpsc;

use super::Console;
use super::console::shown;
use super::label::LabelRows;
use crate::Result;
use crate::live::LivePage;
use crate::progress::Progress;
use crate::site::Site;

#[derive(Debug, clap::Args)]
pub(super) struct ReviewRows {
    /// Only print the page's address, and start no browser
    #[arg(long)]
    no_open: bool,
    /// The page's port on 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    #[command(flatten)]
    rows: LabelRows,
}

impl ReviewRows {
    pub(crate) fn run(self, site: &Site, console: &Console) -> Result<()> {
        let (job, out) = self.rows.job()?;
        let page = LivePage::start(site, &job, self.port.unwrap_or(0), console)?;
        let (end, ended) = mpsc::channel();
        console.on_next_interrupt(end);
        console.print(format!("{}\n", page.address()))?;
        let answers = shown(&out.answers());
        console.notice(&format!(
            "Each answer is saved in {answers}. Press Ctrl-C when you are done."
        ));
        if !self.no_open {
            page.open_browser(console);
        }
        ended.recv().ok();
        console.summarise_result(&*page.close(console)?, &out)?;
        console.notice(&format!(
            "To use your answers in label, run or the daemon, add --labels {answers}"
        ));
        Ok(())
    }
}
