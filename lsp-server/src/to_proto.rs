//! From Keelson's plain data to protocol types. No other module builds a range or a location.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

use keelson_model::{
    Edit, Encoding, Error, ErrorCode, Finding, Location, Point, RelPath, Severity, Span,
    describe_worker,
    editor::{CodeLens, Completion, Hover, Renamable, Rename},
};
use serde_json::json;
use tower_lsp_server::ls_types as lsp;

use crate::{
    abilities::Abilities,
    lines,
    paths::Spellings,
    protocol::{self, Build, Greeting},
};

pub(crate) fn initialize_result(
    encoding: Encoding,
    abilities: Abilities,
    offers_pull: bool,
    prepares_rename: bool,
) -> lsp::InitializeResult {
    let sync = lsp::TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(lsp::TextDocumentSyncKind::INCREMENTAL),
        save: Some(true.into()),
        ..Default::default()
    };
    let pull = lsp::DiagnosticOptions {
        identifier: Some("keelson".to_owned()),
        inter_file_dependencies: true,
        ..Default::default()
    };
    let rename = if prepares_rename {
        lsp::OneOf::Right(lsp::RenameOptions {
            prepare_provider: Some(true),
            work_done_progress_options: Default::default(),
        })
    } else {
        lsp::OneOf::Left(true)
    };
    let fix_command = (!abilities.takes_action_literals).then_some(protocol::APPLY_FIX);
    let greeting = Greeting { pid: std::process::id(), build: Build::current().clone() };
    let capabilities = lsp::ServerCapabilities {
        position_encoding: Some(match encoding {
            Encoding::Utf8 => lsp::PositionEncodingKind::UTF8,
            Encoding::Utf16 => lsp::PositionEncodingKind::UTF16,
            Encoding::Utf32 => lsp::PositionEncodingKind::UTF32,
        }),
        text_document_sync: Some(sync.into()),
        diagnostic_provider: offers_pull
            .then_some(lsp::DiagnosticServerCapabilities::Options(pull)),
        hover_provider: Some(true.into()),
        completion_provider: Some(lsp::CompletionOptions {
            trigger_characters: Some(vec!["\"".to_owned(), "#".to_owned()]),
            ..Default::default()
        }),
        definition_provider: Some(lsp::OneOf::Left(true)),
        references_provider: Some(lsp::OneOf::Left(true)),
        rename_provider: Some(rename),
        code_lens_provider: Some(lsp::CodeLensOptions { resolve_provider: Some(false) }),
        code_action_provider: Some(true.into()),
        execute_command_provider: Some(lsp::ExecuteCommandOptions {
            commands: [protocol::SHOW_LOCATIONS]
                .into_iter()
                .chain(fix_command)
                .map(str::to_owned)
                .collect(),
            ..Default::default()
        }),
        experimental: Some(json!({ "keelson": greeting })),
        ..Default::default()
    };
    let version = Some(env!("CARGO_PKG_VERSION").to_owned());
    let server_info = Some(lsp::ServerInfo { name: "keelson".to_owned(), version });
    lsp::InitializeResult { capabilities, server_info, ..Default::default() }
}

/// The text of a file in which LSP counts lines otherwise than Keelson does.
pub(crate) type OddText<'a> = Box<dyn Fn(&Path) -> Option<Arc<str>> + 'a>;

/// Converts what the engine says about one file, for one client.
pub(crate) struct Converter<'a> {
    pub(crate) encoding: Encoding,
    pub(crate) abilities: Abilities,
    pub(crate) odd_text: OddText<'a>,
    /// The worker's own warnings become errors, and messages name the other place.
    pub(crate) errors_only: bool,
    pub(crate) spellings: &'a Spellings,
    /// The file's worktree.
    pub(crate) root: &'a Path,
    pub(crate) file: &'a Path,
    /// Those of the open files, when the engine answered.
    pub(crate) versions: &'a [(PathBuf, i32)],
}

impl Converter<'_> {
    /// One for each place that a finding marks in the file.
    pub(crate) fn diagnostics(&self, findings: &[Finding]) -> Vec<lsp::Diagnostic> {
        let of = |finding| self.marks(finding).map(move |at| self.diagnostic(finding, at));
        findings.iter().flat_map(of).collect()
    }

    /// The fixes of the findings that are marked on the lines of `range`.
    pub(crate) fn code_actions(
        &self,
        findings: &[Finding],
        range: lsp::Range,
    ) -> lsp::CodeActionResponse {
        let is_near = |at: &&Location| {
            let marked = self.range(at.span);
            marked.start.line <= range.end.line && range.start.line <= marked.end.line
        };
        let mut actions = Vec::new();
        for finding in findings {
            let Some(mark) = self.marks(finding).find(is_near) else { continue };
            actions.extend(finding.fixes.iter().filter_map(|fix| {
                let (title, edit) = (fix.title.clone(), self.workspace_edit(&fix.edits, None));
                if !self.abilities.takes_action_literals {
                    let command = lsp::Command::new(
                        title,
                        protocol::APPLY_FIX.to_owned(),
                        Some(vec![json!(edit)]),
                    );
                    return self.abilities.applies_edits.then_some(command.into());
                }
                Some(lsp::CodeActionOrCommand::from(lsp::CodeAction {
                    title,
                    kind: Some(lsp::CodeActionKind::QUICKFIX),
                    diagnostics: Some(vec![self.diagnostic(finding, mark)]),
                    edit,
                    ..Default::default()
                }))
            }));
        }
        actions
    }

    pub(crate) fn hover(&self, hover: Hover) -> lsp::Hover {
        let kind = if self.abilities.shows_markdown {
            lsp::MarkupKind::Markdown
        } else {
            lsp::MarkupKind::PlainText
        };
        let markup = lsp::MarkupContent { kind, value: hover.markdown };
        let range = Some(self.range(hover.span));
        lsp::Hover { contents: lsp::HoverContents::Markup(markup), range }
    }

    pub(crate) fn completion(&self, completion: Completion) -> lsp::CompletionItem {
        let edit = lsp::TextEdit::new(self.range(completion.span), completion.text);
        lsp::CompletionItem {
            label: completion.label,
            kind: Some(lsp::CompletionItemKind::REFERENCE),
            detail: completion.detail,
            // Clients match what has been typed in the range against this, not against the edit.
            filter_text: Some(edit.new_text.clone()),
            text_edit: Some(edit.into()),
            ..Default::default()
        }
    }

    /// The command's arguments are those of VS Code's `editor.action.showReferences`.
    pub(crate) fn lens(&self, lens: CodeLens) -> lsp::CodeLens {
        let range = self.range(lens.span);
        let uri = self.spellings.uri(self.file);
        let arguments =
            vec![json!(uri), json!(range.start), json!(self.locations(&lens.locations))];
        let name = protocol::SHOW_LOCATIONS.to_owned();
        let command = Some(lsp::Command::new(lens.title, name, Some(arguments)));
        lsp::CodeLens { range, command, data: None }
    }

    pub(crate) fn locations(&self, locations: &[Location]) -> Vec<lsp::Location> {
        locations.iter().filter_map(|it| self.location(it)).collect()
    }

    pub(crate) fn renamable(&self, it: Renamable) -> lsp::PrepareRenameResponse {
        let range = self.range(it.span);
        lsp::PrepareRenameResponse::RangeWithPlaceholder { range, placeholder: it.name }
    }

    pub(crate) fn rename(&self, rename: Rename) -> Result<Option<lsp::WorkspaceEdit>, Error> {
        match &rename.moved {
            Some((old, new)) if !self.abilities.moves_files => Err(Error::new(
                ErrorCode::MoveByHand,
                format!(
                    "this editor cannot move files: move `{old}` to `{new}` yourself, then correct its links"
                ),
            )),
            moved => Ok(self.workspace_edit(&rename.edits, moved.as_ref())),
        }
    }

    fn marks<'f>(&self, finding: &'f Finding) -> impl Iterator<Item = &'f Location> {
        let is_here = |at: &&Location| at.is_marked && self.root.join(&*at.path) == self.file;
        finding.locations.iter().filter(is_here)
    }

    fn diagnostic(&self, finding: &Finding, mark: &Location) -> lsp::Diagnostic {
        // Every mark relates all the others, which is quadratic for an item with many uses.
        const MAX_RELATED: usize = 32;
        let others = finding.locations.iter().filter(|it| !std::ptr::eq(*it, mark));
        let shown = if self.abilities.shows_related_places { MAX_RELATED } else { 0 };
        let related: Vec<_> = others.take(shown).filter_map(|it| self.related(it)).collect();
        let mut message = finding.full_message();
        let is_elsewhere = |it: &&Location| it.path != mark.path || it.worker.is_some();
        if (self.errors_only || !self.abilities.shows_related_places)
            && let Some(other) = finding.locations.iter().find(is_elsewhere)
        {
            let worker = other.worker.as_ref().map(|it| format!(" ({})", describe_worker(it)));
            message += &format!("\nsee {other}{}", worker.unwrap_or_default());
        }
        let is_raised = self.errors_only && finding.is_mine;
        lsp::Diagnostic {
            range: self.range(mark.span),
            severity: Some(match finding.severity {
                Severity::Error => lsp::DiagnosticSeverity::ERROR,
                Severity::Warning if is_raised => lsp::DiagnosticSeverity::ERROR,
                Severity::Warning => lsp::DiagnosticSeverity::WARNING,
                Severity::Info => lsp::DiagnosticSeverity::INFORMATION,
            }),
            code: Some(lsp::NumberOrString::String(finding.rule.name().to_owned())),
            source: Some("keelson".to_owned()),
            message,
            related_information: (!related.is_empty()).then_some(related),
            data: self.abilities.keeps_diagnostic_data.then(|| json!({ "id": finding.id })),
            ..Default::default()
        }
    }

    fn related(&self, location: &Location) -> Option<lsp::DiagnosticRelatedInformation> {
        let symbol = || location.symbol.as_ref().map(|symbol| format!("`{symbol}`"));
        let mut message = location.label.clone().or_else(symbol).unwrap_or("here".to_owned());
        if let Some(worker) = &location.worker {
            message += &format!(" ({})", describe_worker(worker));
        }
        Some(lsp::DiagnosticRelatedInformation { location: self.location(location)?, message })
    }

    fn location(&self, location: &Location) -> Option<lsp::Location> {
        let path = location.root.as_deref().unwrap_or(self.root).join(&*location.path);
        Some(lsp::Location::new(self.spellings.uri(&path)?, self.range_in(&path, location.span)))
    }

    /// Plain `changes` have no versions, so they go only to a client that takes nothing else.
    fn workspace_edit(
        &self,
        edits: &[Edit],
        moved: Option<&(RelPath, RelPath)>,
    ) -> Option<lsp::WorkspaceEdit> {
        use lsp::{DocumentChangeOperation as Operation, ResourceOp};

        let uri = |path: &RelPath| self.spellings.uri(&self.root.join(&**path));
        // A client that cannot create a file, such as Eglot, opens an empty buffer for it.
        let is_new =
            |path: &RelPath| self.abilities.creates_files && !self.root.join(&**path).exists();
        let mut files = BTreeMap::<&RelPath, Vec<lsp::TextEdit>>::new();
        for Edit { path, span, text } in edits {
            files.entry(path).or_default().push(lsp::TextEdit::new(
                self.range_in(&self.root.join(&**path), *span),
                text.clone(),
            ));
        }
        let exists = |path: &&RelPath| self.root.join(&***path).exists();
        let is_versioned = self.abilities.checks_versions && files.keys().all(exists);
        if !is_versioned && moved.is_none() && !files.keys().any(|path| is_new(path)) {
            let changes = files.into_iter().map(|(path, edits)| Some((uri(path)?, edits)));
            return changes.collect::<Option<HashMap<_, _>>>().map(lsp::WorkspaceEdit::new);
        }

        let mut operations = Vec::new();
        for (path, edits) in files {
            if is_new(path) {
                let file = lsp::CreateFile { uri: uri(path)?, options: None, annotation_id: None };
                operations.push(Operation::Op(ResourceOp::Create(file)));
            }
            let file = self.root.join(&**path);
            let version = self.versions.iter().find(|(open, _)| *open == file).map(|it| it.1);
            let text_document =
                lsp::OptionalVersionedTextDocumentIdentifier { uri: uri(path)?, version };
            let edits = edits.into_iter().map(lsp::OneOf::Left).collect();
            operations.push(Operation::Edit(lsp::TextDocumentEdit { text_document, edits }));
        }
        if let Some((old, new)) = moved {
            let (old_uri, new_uri) = (uri(old)?, uri(new)?);
            let file = lsp::RenameFile { old_uri, new_uri, options: None, annotation_id: None };
            operations.push(Operation::Op(ResourceOp::Rename(file)));
        }
        let document_changes = Some(lsp::DocumentChanges::Operations(operations));
        Some(lsp::WorkspaceEdit { document_changes, ..Default::default() })
    }

    fn range(&self, span: Span) -> lsp::Range {
        self.range_in(self.file, span)
    }

    fn range_in(&self, file: &Path, span: Span) -> lsp::Range {
        let odd_text = (self.odd_text)(file);
        let position = |point: Point| match &odd_text {
            Some(text) => lines::position(text, point, self.encoding),
            None => lsp::Position::new(point.line, point.column(self.encoding)),
        };
        lsp::Range::new(position(span.start), position(span.end))
    }
}
