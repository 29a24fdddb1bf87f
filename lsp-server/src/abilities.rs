//! What a client has declared that it understands. Nothing else is sent to it.

use tower_lsp_server::ls_types as lsp;

#[derive(Clone, Copy, Default)]
pub(crate) struct Abilities {
    pub(crate) shows_markdown: bool,
    pub(crate) shows_related_places: bool,
    pub(crate) keeps_diagnostic_data: bool,
    /// A code action may hold its edit. Otherwise it is a command.
    pub(crate) takes_action_literals: bool,
    pub(crate) applies_edits: bool,
    /// It takes edits that name the version of the document that they are for.
    pub(crate) checks_versions: bool,
    pub(crate) creates_files: bool,
    pub(crate) moves_files: bool,
}

impl Abilities {
    pub(crate) fn of(capabilities: &lsp::ClientCapabilities) -> Abilities {
        let (document, workspace) =
            (capabilities.text_document.as_ref(), capabilities.workspace.as_ref());
        let formats = document.and_then(|it| it.hover.as_ref()?.content_format.as_ref());
        let diagnostics = document.and_then(|it| it.publish_diagnostics.as_ref());
        let literals =
            document.and_then(|it| it.code_action.as_ref()?.code_action_literal_support.as_ref());
        let edits = workspace.and_then(|it| it.workspace_edit.as_ref());
        let operations = edits.and_then(|it| it.resource_operations.as_deref()).unwrap_or_default();
        Abilities {
            shows_markdown: formats.is_some_and(|it| it.contains(&lsp::MarkupKind::Markdown)),
            shows_related_places: diagnostics.and_then(|it| it.related_information) == Some(true),
            keeps_diagnostic_data: diagnostics.and_then(|it| it.data_support) == Some(true),
            takes_action_literals: literals.is_some(),
            applies_edits: workspace.and_then(|it| it.apply_edit) == Some(true),
            checks_versions: edits.and_then(|it| it.document_changes) == Some(true),
            creates_files: operations.contains(&lsp::ResourceOperationKind::Create),
            moves_files: operations.contains(&lsp::ResourceOperationKind::Rename),
        }
    }
}
