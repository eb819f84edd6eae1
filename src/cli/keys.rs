//! `init`, `card`, `trust`, `peers`, `revoke` and `rotate`.

use serde_json::json;

use super::Console;
use crate::Result;
use crate::progress::Progress;
use crate::site::{Card, Peer, Site, Trust};

#[derive(Debug, clap::Args)]
pub(super) struct Init {
    /// What other sites will call this one
    #[arg(long)]
    name: String,
}

#[derive(Debug, clap::Args)]
pub(super) struct TrustCard {
    /// The line that `colabel card` prints at the other site
    card: String,
    /// Allow sessions with --identities, in which a mean is a template of one individual
    #[arg(long)]
    allow_identities: bool,
    /// Call the site this, in place of the name on its card
    #[arg(long = "as", value_name = "NAME")]
    known_as: Option<String>,
    /// Replace the key that is trusted under this name, and keep its lessons
    #[arg(long)]
    replace: bool,
}

#[derive(Debug, clap::Args)]
pub(super) struct Revoke {
    /// The peer
    name: String,
}

fn show(card: &Card, console: &Console) -> Result<()> {
    console.answer_as(
        format!("{card}\n"),
        &json!({"card": card.to_string(), "name": card.name, "key": card.key}),
    )
}

impl Init {
    pub(crate) fn run(self, site: &Site, console: &Console) -> Result<()> {
        let card = site.init(&self.name)?;
        console.notice(&format!(
            "Made a key in {}. Give this card to the other site, for `colabel trust`:",
            site.path().display()
        ));
        show(&card, console)
    }
}

pub(super) fn card(site: &Site, console: &Console) -> Result<()> {
    show(&site.card()?, console)
}

pub(super) fn rotate(site: &Site, console: &Console) -> Result<()> {
    let card = site.rotate()?;
    console.notice("Made a new key. Give this card to each peer, for `colabel trust --replace`:");
    show(&card, console)
}

impl TrustCard {
    pub(crate) fn run(self, site: &Site, console: &Console) -> Result<()> {
        let trust = Trust {
            known_as: self.known_as,
            allow_identities: self.allow_identities,
            replace: self.replace,
        };
        let peer = site.trust(&self.card.parse()?, &trust)?;
        console.summarise(format!("Trusting {}", line(&peer)), &peer)
    }
}

fn line(peer: &Peer) -> String {
    format!(
        "{}  {}{}\n",
        peer.name,
        peer.key,
        if peer.allow_identities {
            "  identities allowed"
        } else {
            ""
        }
    )
}

pub(super) fn peers(site: &Site, console: &Console) -> Result<()> {
    let peers = site.peers()?;
    if peers.is_empty() {
        console.notice("No site is trusted yet; add one with `colabel trust CARD`.");
    }
    console.answer_as(peers.iter().map(line).collect::<String>(), &peers)
}

impl Revoke {
    pub(crate) fn run(self, site: &Site, console: &Console) -> Result<()> {
        site.revoke(&self.name)?;
        console.summarise(
            format!("No longer trusting {}\n", self.name),
            &json!({"revoked": self.name}),
        )
    }
}
