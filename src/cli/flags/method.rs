//! The flags of the method and of class names.

use crate::data::Naming;
use crate::site::Method;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Method (both sites must agree, except on --min-cell)")]
pub struct MethodFlags {
    /// Each class is one vehicle, animal or person. A mean that is sent is then a template of that individual
    #[arg(long)]
    identities: bool,
    /// The fewest distinct rows in a cell [default: 10, or 1 with --identities]; each site chooses its own
    #[arg(long, value_name = "K")]
    min_cell: Option<usize>,
    /// Rounds of pseudo-labelling and mapping
    #[arg(long, default_value_t = Method::default().rounds, value_name = "N")]
    rounds: usize,
    /// Weight of aligning the class means (Dist_C in Eq. 9)
    #[arg(long, default_value_t = Method::default().lambda_c, value_name = "W")]
    lambda_c: f32,
    /// Weight of aligning the overall means (Dist_M)
    #[arg(long, default_value_t = Method::default().lambda_m, value_name = "W")]
    lambda_m: f32,
    /// Weight of tightening each class (G)
    #[arg(long, default_value_t = Method::default().lambda_g, value_name = "W")]
    lambda_g: f32,
    /// Weight of separating known from unknown (U)
    #[arg(long, default_value_t = Method::default().lambda_u, value_name = "W")]
    lambda_u: f32,
    /// The margin of U, in units of a class's mean squared radius
    #[arg(long, default_value_t = Method::default().margin, value_name = "M")]
    margin: f32,
    /// How hard the map is held near the identity, relative to the strength estimated from the data
    #[arg(long, default_value_t = Method::default().pull, value_name = "W")]
    pull: f32,
    /// Exchange no unknown-neighbour distances
    #[arg(long)]
    no_distances: bool,
    /// Keep uncertain pseudo-labels too (no Eq. 1)
    #[arg(long)]
    no_entropy_filter: bool,
    /// The seed of every random choice
    #[arg(long, default_value_t = Method::default().seed, value_name = "N")]
    seed: u64,
}

impl From<MethodFlags> for Method {
    fn from(flags: MethodFlags) -> Self {
        Self {
            identities: flags.identities,
            min_cell: flags.min_cell,
            rounds: flags.rounds,
            lambda_c: flags.lambda_c,
            lambda_m: flags.lambda_m,
            lambda_g: flags.lambda_g,
            lambda_u: flags.lambda_u,
            margin: flags.margin,
            pull: flags.pull,
            no_distances: flags.no_distances,
            no_entropy_filter: flags.no_entropy_filter,
            seed: flags.seed,
        }
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Class names")]
pub struct NamingFlags {
    /// The peer's name for one of my classes, as MINE=THEIRS; may be repeated
    #[arg(long, value_name = "MINE=THEIRS")]
    alias: Vec<String>,
    /// Labelled classes whose names and rows are kept out of every session, with commas between them; may be repeated
    #[arg(long, value_name = "CLASSES")]
    private: Vec<String>,
}

impl From<NamingFlags> for Naming {
    fn from(flags: NamingFlags) -> Self {
        Self {
            alias: flags.alias,
            private: flags.private,
        }
    }
}
