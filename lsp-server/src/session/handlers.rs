//! The standard LSP methods.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use keelson_engine::{
    Buffer,
    Purpose::{Editing, Reading},
};
use keelson_model::{editor::Cursor, list};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tower_lsp_server::{
    LanguageServer,
    jsonrpc::{self, Result},
    ls_types as lsp,
};

use super::{
    Session, Settings, progress,
    publisher::{self, Publisher},
};
use crate::{abilities::Abilities, from_proto, paths, protocol, to_proto};

impl LanguageServer for Session {
    async fn initialize(&self, params: lsp::InitializeParams) -> Result<lsp::InitializeResult> {
        let options = from_proto::session_options(&params)
            .map_err(|error| jsonrpc::Error::invalid_params(format!("{error:#}")))?;
        let lsp::ClientCapabilities { workspace, text_document, window, .. } = &params.capabilities;
        let workspace = workspace.as_ref();
        let can_pull = text_document.as_ref().is_some_and(|it| it.diagnostic.is_some());
        let can_refresh = workspace.and_then(|it| it.diagnostics.as_ref()?.refresh_support);
        let refreshes_lenses = workspace.and_then(|it| it.code_lens.as_ref()?.refresh_support);
        let prepares_rename =
            text_document.as_ref().and_then(|it| it.rename.as_ref()?.prepare_support) == Some(true);
        // Other workers cause most findings. A client that cannot be told to pull would miss them.
        let pulls = can_pull && can_refresh == Some(true);
        _ = self.settings.set(Settings {
            caller: from_proto::caller(options.caller, &Default::default()),
            is_editor: !options.requests_only,
            resumes: options.resumes,
            shows_progress: window.as_ref().and_then(|it| it.work_done_progress) == Some(true),
            refreshes_lenses: refreshes_lenses == Some(true),
            pulls,
        });

        let mut documents = self.documents.lock();
        documents.encoding = from_proto::encoding(&params.capabilities);
        documents.abilities = Abilities::of(&params.capabilities);
        documents.errors_only = options.errors_only;
        from_proto::folders(&params).for_each(|it| documents.spellings.learn_folder(&it));
        Ok(to_proto::initialize_result(
            documents.encoding,
            documents.abilities,
            pulls || !can_pull,
            prepares_rename,
        ))
    }

    async fn initialized(&self, _: lsp::InitializedParams) {
        self.begin();
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_open(&self, params: lsp::DidOpenTextDocumentParams) {
        let item = params.text_document;
        let Some(path) = paths::of_uri(&item.uri) else {
            return self.client.publish_diagnostics(item.uri, Vec::new(), None).await;
        };
        let buffer = self.documents.lock().open(path.clone(), item);
        self.set_buffer(path, Some(buffer));
    }

    async fn did_change(&self, params: lsp::DidChangeTextDocumentParams) {
        let lsp::VersionedTextDocumentIdentifier { uri, version } = params.text_document;
        let known = self.documents.lock().path_of_open(&uri);
        let Some(path) = known.or_else(|| paths::of_uri(&uri)) else {
            return self.client.publish_diagnostics(uri, Vec::new(), None).await;
        };
        let buffer = self.documents.lock().change(path.clone(), version, params.content_changes);
        if buffer.is_some() {
            return self.set_buffer(path, buffer);
        }
        let message = format!("Keelson ignored an edit to {}, which is not open", path.display());
        self.client.log_message(lsp::MessageType::WARNING, message).await;
    }

    async fn did_close(&self, params: lsp::DidCloseTextDocumentParams) {
        if let Some(path) = paths::of_uri(&params.text_document.uri) {
            self.documents.lock().open.remove(&path);
            self.set_buffer(path, None);
        }
    }

    async fn did_save(&self, params: lsp::DidSaveTextDocumentParams) {
        self.touch(&params.text_document.uri);
    }

    async fn did_change_watched_files(&self, params: lsp::DidChangeWatchedFilesParams) {
        params.changes.iter().for_each(|change| self.touch(&change.uri));
    }

    async fn diagnostic(
        &self,
        params: lsp::DocumentDiagnosticParams,
    ) -> Result<lsp::DocumentDiagnosticReportResult> {
        let uri = &params.text_document.uri;
        let items =
            self.ask(uri, Reading, |it| it.findings(), |to, it| to.diagnostics(&it)).await?;
        let mut report = lsp::RelatedFullDocumentDiagnosticReport::default();
        report.full_document_diagnostic_report.items = items.unwrap_or_default();
        Ok(lsp::DocumentDiagnosticReport::Full(report).into())
    }

    async fn hover(&self, params: lsp::HoverParams) -> Result<Option<lsp::Hover>> {
        let (uri, at) = self.place(&params.text_document_position_params);
        let hover =
            self.ask(uri, Reading, move |it| it.hover(at()), |to, it| it.map(|it| to.hover(it)));
        Ok(hover.await?.flatten())
    }

    async fn completion(
        &self,
        params: lsp::CompletionParams,
    ) -> Result<Option<lsp::CompletionResponse>> {
        let (uri, at) = self.place(&params.text_document_position);
        let items = self.ask(
            uri,
            Editing,
            move |it| it.completions(at()),
            |to, all| all.into_iter().map(|it| to.completion(it)).collect(),
        );
        Ok(items.await?.map(lsp::CompletionResponse::Array))
    }

    async fn goto_definition(
        &self,
        params: lsp::GotoDefinitionParams,
    ) -> Result<Option<lsp::GotoDefinitionResponse>> {
        let (uri, at) = self.place(&params.text_document_position_params);
        let found =
            self.ask(uri, Reading, move |it| it.definitions(at()), |to, it| to.locations(&it));
        Ok(found.await?.map(lsp::GotoDefinitionResponse::Array))
    }

    async fn references(&self, params: lsp::ReferenceParams) -> Result<Option<Vec<lsp::Location>>> {
        let (uri, at) = self.place(&params.text_document_position);
        self.ask(uri, Reading, move |it| it.references(at()), |to, it| to.locations(&it)).await
    }

    /// Without it, an editor that also runs rust-analyzer asks for every new name twice.
    async fn prepare_rename(
        &self,
        params: lsp::TextDocumentPositionParams,
    ) -> Result<Option<lsp::PrepareRenameResponse>> {
        let (uri, at) = self.place(&params);
        let found =
            self.ask(uri, Editing, move |it| it.renamable(at()), |to, it| Some(to.renamable(it?)));
        Ok(found.await?.flatten())
    }

    async fn rename(&self, params: lsp::RenameParams) -> Result<Option<lsp::WorkspaceEdit>> {
        let (uri, at) = self.place(&params.text_document_position);
        let edit = self.ask(
            uri,
            Editing,
            move |it| it.rename(at(), &params.new_name),
            |to, it| it?.map_or(Ok(None), |it| to.rename(it)),
        );
        edit.await?.unwrap_or(Ok(None)).map_err(protocol::encode_error)
    }

    async fn code_lens(&self, params: lsp::CodeLensParams) -> Result<Option<Vec<lsp::CodeLens>>> {
        let lenses = self.ask(
            &params.text_document.uri,
            Reading,
            |it| it.lenses(),
            |to, all| all.into_iter().map(|it| to.lens(it)).collect(),
        );
        lenses.await
    }

    async fn code_action(
        &self,
        params: lsp::CodeActionParams,
    ) -> Result<Option<lsp::CodeActionResponse>> {
        if params.context.only.is_some_and(|only| !only.contains(&lsp::CodeActionKind::QUICKFIX)) {
            return Ok(None);
        }
        let uri = &params.text_document.uri;
        self.ask(uri, Editing, |it| it.findings(), |to, it| to.code_actions(&it, params.range))
            .await
    }

    /// A quick fix or a click on a lens, in a client that cannot carry it out itself.
    async fn execute_command(&self, params: lsp::ExecuteCommandParams) -> Result<Option<Value>> {
        let edit = params.arguments.first().map(lsp::WorkspaceEdit::deserialize);
        if let (protocol::APPLY_FIX, Some(Ok(edit))) = (&*params.command, edit) {
            return self.client.apply_edit(edit).await.map(|_| None);
        }
        let locations = params.arguments.get(2).map(Vec::<lsp::Location>::deserialize);
        let (protocol::SHOW_LOCATIONS, Some(Ok(locations))) = (&*params.command, locations) else {
            return Err(jsonrpc::Error::invalid_params("not the command of a Keelson lens"));
        };
        let places = locations.iter().filter_map(|it| {
            Some(format!("{}:{}", paths::spelled(&it.uri)?.display(), it.range.start.line + 1))
        });
        if !locations.is_empty() {
            self.client.show_message(lsp::MessageType::INFO, list(places)).await;
        }
        Ok(None)
    }
}

impl Session {
    /// Starts everything that sends messages unasked, which LSP forbids before `initialized`.
    fn begin(&self) {
        let mut tasks = self.tasks.lock();
        let Some(settings) = self.settings.get().filter(|_| tasks.is_empty()) else { return };
        let client = &self.client;
        if settings.shows_progress {
            tasks.spawn(progress::report(client.clone(), self.host.progress.clone()));
        }
        if !settings.is_editor {
            return;
        }
        let (sender, latest) = watch::channel(None);
        let publish = move |published| _ = sender.send(Some(Arc::new(published)));
        self.editor.get_or_init(|| {
            self.host.service.connect(self.id, settings.caller.clone(), publish);
            self.id
        });

        let Settings { pulls, refreshes_lenses, .. } = *settings;
        let refresh = Arc::new(Notify::new());
        if settings.resumes {
            refresh.notify_one();
        }
        tasks.spawn(publisher::refresh(client.clone(), refresh.clone(), pulls, refreshes_lenses));
        let (client, documents) = (client.clone(), self.documents.share());
        let publisher = Publisher {
            client,
            documents,
            pulls,
            refresh,
            files: BTreeMap::new(),
            blind_spots: Vec::new(),
        };
        tasks.spawn(publisher.run(latest));
    }

    fn set_buffer(&self, path: PathBuf, buffer: Option<Buffer>) {
        // Some clients never send `initialized`.
        self.begin();
        if let Some(&editor) = self.editor.get() {
            self.host.service.set_buffer(editor, path, buffer);
        }
    }

    fn touch(&self, uri: &lsp::Uri) {
        if let Some(path) = paths::of_uri(uri) {
            self.host.service.touch(&path);
        }
    }

    fn place<'p>(
        &self,
        at: &'p lsp::TextDocumentPositionParams,
    ) -> (&'p lsp::Uri, impl FnOnce() -> Cursor + Send + use<>) {
        (&at.text_document.uri, self.documents.lock().cursor(at))
    }
}
