//! The subcommands of `ledger`.

use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum LedgerCommand {
    /// Move this clone's claims, freezes and notices to the PostgreSQL database in KEELSON_LEDGER_URL
    #[command(after_help = "Examples:
  KEELSON_LEDGER_URL=postgresql://keelson@db.internal/swarm keelson ledger move")]
    Move,

    /// Bring a PostgreSQL ledger to this release's schema, once every clone that shares it has upgraded
    #[command(after_help = "Examples:
  KEELSON_LEDGER_URL=postgresql://keelson@db.internal/swarm keelson ledger migrate")]
    Migrate,
}
