//! The tools that write what is committed: decisions, break records and the field guide.

use anyhow::{Result, ensure};
use keelson_engine::Requester;
use keelson_exec::Deadline;
use keelson_model::request::{
    AckDecision, AddNote, CloseBreak, DeclareBreak, DiffDecision, EnforceDecision, ListBreaks,
    ListDecisions, ListNotes, NewDecision, ReviseDecision, SealDecision, ShowDecision, Supersede,
};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::Value;

use super::{
    CARGO_TIMEOUT, Tool, needed,
    paging::{Page, whole},
};
use crate::backend::Backend;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Decision {
    action: DecisionAction,
    /// The decision's id, which is its file's stem. Every action but `list` needs it.
    id: Option<String>,
    /// For `new`: its title.
    title: Option<String>,
    /// For `new`: the question that it settles.
    decides: Option<String>,
    /// For `revise` and `supersede`: the reason. Everyone whose code links to it is told.
    why: Option<String>,
    /// For `revise`, instead of `why`: the edit changes no meaning.
    #[serde(default)]
    editorial: bool,
    /// For `revise`: old links only warn, until `enforce`.
    #[serde(default)]
    gradual: bool,
    /// For `supersede`: the id of the decision that replaces it.
    by: Option<String>,
    /// For `ack`: the files whose links to update. None means all that no other worker owns.
    #[serde(default)]
    paths: Vec<String>,
    #[serde(flatten)]
    page: Page,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum DecisionAction {
    List,
    Show,
    Diff,
    New,
    Seal,
    Revise,
    Enforce,
    Supersede,
    Ack,
}

impl Tool for Decision {
    const NAME: &'static str = "decision";
    const DESCRIPTION: &'static str = "Design decisions: Markdown files that code links to with \
        #[decision(\"id\")], so that the build fails when the document changes. `list` them, or \
        `show` one's revisions and links. `new` starts a file for you to write, and `seal` then \
        records a checksum of its text. After you edit a sealed one, `revise` it. `supersede` \
        replaces one by another. `diff` shows what changed since your links, and `ack` updates \
        the links once your code follows the new text.";
    const IS_READ_ONLY: bool = false;

    fn call(self, backend: &mut Backend) -> Result<Value> {
        let Decision { action, id, title, decides, why, editorial, gradual, by, paths, page } =
            self;
        let id = needed(id, "id");
        let done = match action {
            DecisionAction::List => return page.of(backend.query(ListDecisions {})?),
            DecisionAction::Show => return page.of(backend.query(ShowDecision { id: id? })?),
            DecisionAction::Diff => return page.of_lines(backend.query(DiffDecision { id: id? })?),
            DecisionAction::Enforce => backend.send(EnforceDecision { id: id? }),
            DecisionAction::New => backend.send(NewDecision { id: id?, title, decides }),
            DecisionAction::Seal => backend.send(SealDecision { id: id? }),
            DecisionAction::Revise => {
                ensure!(why.is_some() != editorial, "`revise` needs either `why` or `editorial`");
                backend.send(ReviseDecision { id: id?, why, gradual })
            }
            DecisionAction::Supersede => {
                backend.send(Supersede { old: vec![id?], by: needed(by, "by")?, why })
            }
            DecisionAction::Ack => backend.send(AckDecision { id: id?, paths, dry_run: false }),
        };
        whole(done?)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Break {
    action: BreakAction,
    /// A short name for the break, such as `page-ids`. Every action but `list` needs it.
    id: Option<String>,
    /// For `declare`: why the API must change.
    why: Option<String>,
    /// For `declare`: how to update code that uses the old API.
    migrate: Option<String>,
    /// For `declare`: the changed items to include. None means every API change not yet declared.
    #[serde(default)]
    items: Vec<String>,
    /// For `close`: go ahead though Keelson could not read some code.
    #[serde(default)]
    force: bool,
    #[serde(flatten)]
    page: Page,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum BreakAction {
    Declare,
    List,
    Verify,
    Close,
}

impl Tool for Break {
    const NAME: &'static str = "break";
    const DESCRIPTION: &'static str = "Break an API on purpose instead of working around it. Make \
        the change, then `declare` it: that writes a record to commit, and sends your reason to \
        each worker whose code uses the old API. `list` gives the breaks and the uses that are \
        not updated yet. `close` ends a break once all are. `verify` compiles everyone's work \
        together, which can take minutes.";
    const IS_READ_ONLY: bool = false;

    fn call(self, backend: &mut Backend) -> Result<Value> {
        let Break { action, id, why, migrate, items, force, page } = self;
        let id = needed(id, "id");
        match action {
            BreakAction::Declare => {
                let why = needed(why, "why")?;
                whole(backend.send(DeclareBreak { id: id?, why, migrate, items })?)
            }
            BreakAction::List => page.of(backend.query(ListBreaks {})?),
            BreakAction::Verify => {
                let announce = |wait: &str| tracing::info!(wait, "verifying");
                page.of(keelson_engine::verify(
                    backend,
                    &id?,
                    &Deadline::after(CARGO_TIMEOUT),
                    announce,
                )?)
            }
            BreakAction::Close => whole(backend.send(CloseBreak { id: id?, force })?),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Guide {
    /// The note to add: one fact, in a line or two. Leave it out to list the notes.
    text: Option<String>,
    #[serde(flatten)]
    page: Page,
}

impl Tool for Guide {
    const NAME: &'static str = "guide";
    const DESCRIPTION: &'static str = "Add a note to the field guide, which every worker reads at \
        its start, or list the notes. Add what cost you time and the code does not show, such as \
        a trap or the way to run a test. A note is refused if another says nearly the same, or \
        if the guide is full. Commit the file with your change.";
    const IS_READ_ONLY: bool = false;

    fn call(self, backend: &mut Backend) -> Result<Value> {
        match self.text {
            Some(text) => whole(backend.send(AddNote { text })?),
            None => self.page.of(backend.query(ListNotes {})?),
        }
    }
}
