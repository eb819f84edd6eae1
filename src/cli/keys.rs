//! `init`, `card`, `trust`, `peers`, `revoke` and `rotate`.

use serde_json::json;

use super::Console;
use crate::Result;
use crate::progress::Progress;
use crate::store::{Card, Home, Identity, Peer, Peers};

#[derive(Debug, clap::Args)]
pub(super) struct Init {
    /// What other sites will call this one
    #[arg(long)]
    name: String,
}

#[derive(Debug, clap::Args)]
pub(super) struct Trust {
    /// The line that `colabel card` prints at the other site
    card: String,
    /// Allow sessions with --identities, in which a mean is a template of one individual
    #[arg(long)]
    allow_identities: bool,
    /// Call the site this, in place of the name on its card
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
    /// Replace the key that is trusted under this name
    #[arg(long)]
    replace: bool,
}

#[derive(Debug, clap::Args)]
pub(super) struct Revoke {
    /// The peer
    name: String,
}

fn show(identity: &Identity, console: &Console) -> Result<()> {
    let card = identity.card();
    console.answer_as(format!("{card}\n"), &json!({"card": card.to_string(), "name": card.name, "key": card.key}))
}

impl Init {
    pub fn run(self, home: &Home, console: &Console) -> Result<()> {
        let identity = Identity::create(home, &self.name)?;
        console.notice(&format!(
            "Made a key in {}. Give this card to the other site, for `colabel trust`:",
            home.path().display()
        ));
        show(&identity, console)
    }
}

pub(super) fn card(home: &Home, console: &Console) -> Result<()> {
    show(&Identity::load(home)?, console)
}

pub(super) fn rotate(home: &Home, console: &Console) -> Result<()> {
    let identity = Identity::rotate(home)?;
    console.notice("Made a new key. Give this card to each peer, for `colabel trust --replace`:");
    show(&identity, console)
}

impl Trust {
    pub fn run(self, home: &Home, console: &Console) -> Result<()> {
        let Card { name, key } = self.card.parse()?;
        let peer = Peer { name: self.name.unwrap_or(name), key, allow_identities: self.allow_identities };
        Peers::trust(home, peer.clone(), self.replace)?;
        console.summarise(format!("Trusting {}", line(&peer)), &peer)
    }
}

fn line(peer: &Peer) -> String {
    format!("{}  {}{}\n", peer.name, peer.key, if peer.allow_identities { "  identities allowed" } else { "" })
}

pub(super) fn peers(home: &Home, console: &Console) -> Result<()> {
    let peers = Peers::load(home)?;
    if peers.all().is_empty() {
        console.notice("No site is trusted yet; add one with `colabel trust CARD`.");
    }
    console.answer_as(peers.all().iter().map(line).collect::<String>(), &peers.all())
}

impl Revoke {
    pub fn run(self, home: &Home, console: &Console) -> Result<()> {
        Peers::revoke(home, &self.name)?;
        console.summarise(format!("No longer trusting {}\n", self.name), &json!({"revoked": self.name}))
    }
}
