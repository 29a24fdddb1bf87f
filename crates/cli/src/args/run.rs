//! The arguments of `run`, and of the commands about what agents spend.

use std::{num::NonZeroU32, path::PathBuf};

use clap::{Subcommand, ValueEnum};
use keelson_model::Usd;

#[derive(clap::Args)]
pub(crate) struct RunArgs {
    /// A file that says what to build [default: work on the tasks that exist]
    pub(crate) spec: Option<PathBuf>,
    /// How many agents work at once [default: 4]
    #[arg(long, short, value_name = "N")]
    pub(crate) jobs: Option<NonZeroU32>,
    /// Stop after spending this many dollars [default: 20, unless --budget-tokens is given]
    #[arg(long, value_name = "USD")]
    pub(crate) budget: Option<Usd>,
    /// Stop after using this many tokens, of all kinds
    #[arg(long, value_name = "N")]
    pub(crate) budget_tokens: Option<u64>,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum CostBy {
    Role,
    Model,
    Task,
}

#[derive(Subcommand)]
pub(crate) enum UsageCommand {
    /// Report the tokens of one call to a model
    #[command(
        after_help = "Examples:\n  keelson usage add --model my-model --input 12000 --output 800"
    )]
    Add {
        /// Its name, as its vendor or `[prices]` in keelson.toml has it
        #[arg(long)]
        model: String,
        /// Tokens of input, without those that were read from the cache or written to it
        #[arg(long, value_name = "N")]
        input: u64,
        /// Tokens of output, with those of reasoning
        #[arg(long, value_name = "N")]
        output: u64,
        /// Tokens that were read from the cache
        #[arg(long, value_name = "N", default_value_t = 0)]
        cache_read: u64,
        /// Tokens that were written to the cache
        #[arg(long, value_name = "N", default_value_t = 0)]
        cache_write: u64,
    },
}
