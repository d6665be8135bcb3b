//! Gives what warpsim writes for other programs to those programs. It needs Node.js and npm.

mod perfetto;

use anyhow::Result;
use clap::ValueEnum;

use crate::tools;

#[derive(clap::Args)]
pub struct Args {
    /// By default, all
    clients: Vec<Client>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Client {
    /// Perfetto's trace processor, on exported traces
    Perfetto,
}

pub fn run(args: &Args) -> Result<()> {
    let warpsim = tools::warpsim()?;
    let all = Client::value_variants();
    let chosen = if args.clients.is_empty() {
        all
    } else {
        &args.clients
    };
    chosen.iter().try_for_each(|client| match client {
        Client::Perfetto => perfetto::run(&warpsim),
    })
}
