//! `decision supersede`, which records the succession on both sides.

use keelson_model::{Error, ErrorCode, FileChange, list};
use keelson_records::{Document, SealKind};

use super::{Commands, Plan, seal::with_seal};
use crate::decisions::{
    catalogue::Record,
    rewrite::{Citation, Page},
};

impl<'a> Commands<'a> {
    pub fn supersede(&self, names: &[String], by: &str, why: Option<&str>) -> Result<Plan, Error> {
        let why = why.map(|it| it.split_whitespace().collect::<Vec<_>>().join(" "));
        let why = why.filter(|it| !it.is_empty());
        let (new, document) = self.find(by)?;
        if new.is_retired() {
            let (id, status) = (new.id(), document.lifecycle.status);
            return Err(Error::new(
                ErrorCode::DecisionRetired,
                format!(
                    "`{id}` is {status} itself, so it cannot replace another: give `--by` a \
                     current decision, from `keelson decision list`"
                ),
            ));
        }
        let mut old = Vec::new();
        for name in names {
            let (record, _) = self.find(name)?;
            self.check_succession(record, new)?;
            old.extend((!old.contains(&record)).then_some(record));
        }
        if old.is_empty() {
            return Err(Error::failed("name at least one decision to supersede"));
        }
        let mut plan = Plan::saying(format!(
            "Superseded {} by `{}`",
            list(old.iter().map(|it| it.id())),
            new.id()
        ));
        let uncited =
            old.iter().filter(|&&old| !self.catalogue.predecessors(new).any(|it| it == old));
        let citations: Vec<_> = uncited.map(|&old| cite(new, old)).collect();
        if !citations.is_empty() {
            self.rewrite(&mut plan, new, |page| page.superseding(&citations))?;
        }
        for record in old {
            if self.catalogue.successor(record).is_none() {
                self.rewrite(&mut plan, record, |page| page.superseded_by(&cite(record, new)))?;
            }
            if let Some(why) = why.clone() {
                self.keep_reason(&mut plan, record, why)?;
            }
            plan.message += &self.links_to_move(record);
        }
        Ok(plan)
    }

    fn keep_reason(&self, plan: &mut Plan, record: Record<'_>, why: String) -> Result<(), Error> {
        if record.document().and_then(Document::why_superseded) == Some(&why) {
            return Ok(());
        }
        let mut file = match plan.files.pop_if(|it| it.path == *record.path()) {
            Some(file) => file,
            None => {
                let (path, text) = (record.path().clone(), self.worktree.read(record.path())?);
                FileChange { path, before: Some(text.clone()), after: text }
            }
        };
        let seal = Document::parse(&file.after).next_seal(SealKind::Superseded { why });
        file.after = with_seal(record, file.after, &seal)?;
        plan.files.push(file);
        Ok(())
    }

    fn check_succession(&self, old: Record<'a>, new: Record<'a>) -> Result<(), Error> {
        match self.catalogue.successor(old) {
            _ if old == new => {
                Err(Error::failed(format!("`{}` cannot supersede itself", new.id())))
            }
            Some(other) if other != new => Err(Error::new(
                ErrorCode::DecisionRetired,
                format!(
                    "`{}` is superseded by `{}` already: supersede that instead",
                    old.id(),
                    other.id()
                ),
            )),
            _ => Ok(()),
        }
    }

    fn rewrite(
        &self,
        plan: &mut Plan,
        record: Record<'_>,
        edit: impl FnOnce(&Page<'_>) -> Option<String>,
    ) -> Result<(), Error> {
        let (path, before) = (record.path(), self.worktree.read(record.path())?);
        let page = Page::new(&before);
        let no_room = || {
            Error::failed(format!(
                "cannot record the change in `{path}`: add a `Status:` line below its title, and \
                 run the command again"
            ))
        };
        let mut text = edit(&page).ok_or_else(no_room)?;
        let edited = Document::parse(&text);
        if edited.is_edited() && !page.document.is_edited() {
            text = with_seal(record, text, &edited.next_seal(SealKind::Editorial))?;
        }
        plan.files.push(FileChange { path: path.clone(), before: Some(before), after: text });
        Ok(())
    }
}

fn cite<'a>(from: Record<'_>, to: Record<'a>) -> Citation<'a> {
    let (here, there): (Vec<_>, Vec<_>) =
        (from.path().folder().split_terminator('/').collect(), to.path().split('/').collect());
    let shared = here.iter().zip(&there).take_while(|(a, b)| a == b).count();
    let path = "../".repeat(here.len() - shared) + &there[shared..].join("/");
    Citation { id: to.id(), title: to.document().and_then(|it| it.title.as_deref()), path }
}
