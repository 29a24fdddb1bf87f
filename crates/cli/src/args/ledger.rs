//! The subcommands of `ledger`.

use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum LedgerCommand {
    /// Move this clone's ledger, whole, to the PostgreSQL database that KEELSON_LEDGER_URL names
    #[command(after_help = "Examples:
  KEELSON_LEDGER_URL=postgresql://keelson@db.internal/swarm keelson ledger move")]
    Move,

    /// Bring a PostgreSQL ledger to this release's schema, once every clone that shares it has upgraded
    #[command(after_help = "Examples:
  KEELSON_LEDGER_URL=postgresql://keelson@db.internal/swarm keelson ledger migrate")]
    Migrate,
}
