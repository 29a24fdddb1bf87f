//! `mcp`: offers the `keelson/*` requests as tools, on standard input and output.

mod landing;
mod paging;
mod planners;
mod records;
mod tasks;
mod workers;

use std::{env, path::PathBuf, sync::Arc};

use anyhow::{Context, Result, ensure};
use keelson_model::{Error, list};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    handler::server::tool::schema_for_input,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
        ToolAnnotations,
    },
    schemars::{self, JsonSchema},
    service::RequestContext,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    args::Global,
    backend::{self, Backend},
    output,
};

const INSTRUCTIONS: &str = "Several workers (agents or people) edit this Rust repository at once, \
    each in a git worktree. Keelson sees all of them, uncommitted work included. Call `brief` at \
    the start unless you were given one, `similar` before you write a helper, and `check` before \
    you finish. Messages name commands, as in `keelson inbox`, and most have a tool of their \
    name. Use `claim` for `release` and `owners`, `freeze` for `thaw`, `plan` to add and steer tasks, `talk` for `tell` and `ask`, and `hotspots` for \
    `collisions`, `duplicates`, `megafiles` and `ossified`. Run any other in a shell.";

/// For a tool that compiles.
const CARGO_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(60 * 60);

/// A tool's own arguments, and what it does with them. Their comments are its schema's descriptions.
trait Tool: DeserializeOwned + JsonSchema + 'static {
    const NAME: &'static str;
    const DESCRIPTION: &'static str;
    const IS_READ_ONLY: bool;

    fn call(self, backend: &mut Backend) -> Result<Value>;
}

#[derive(Deserialize, JsonSchema)]
struct Arguments<T> {
    /// The absolute path of your worktree. Always pass it: the default is where this server
    /// started. Other paths start from it.
    directory: Option<PathBuf>,
    /// Your name as a worker. Leave it out to be named after the worktree's branch.
    worker: Option<String>,
    #[serde(flatten)]
    tool: T,
}

#[derive(Clone)]
struct Offer {
    definition: rmcp::model::Tool,
    call: fn(JsonObject, &Global) -> Result<Value>,
}

struct Server {
    global: Arc<Global>,
    offers: Vec<Offer>,
}

/// Returns when the client closes standard input.
pub(crate) fn serve(global: Global) -> Result<()> {
    let offers = vec![
        Offer::of::<workers::Brief>()?,
        Offer::of::<workers::Check>()?,
        Offer::of::<workers::Similar>()?,
        Offer::of::<workers::Impact>()?,
        Offer::of::<workers::Inbox>()?,
        Offer::of::<workers::Claim>()?,
        Offer::of::<tasks::Task>()?,
        Offer::of::<tasks::Plan>()?,
        Offer::of::<tasks::Talk>()?,
        Offer::of::<landing::Review>()?,
        Offer::of::<landing::Land>()?,
        Offer::of::<records::Decision>()?,
        Offer::of::<records::Break>()?,
        Offer::of::<records::Guide>()?,
        Offer::of::<planners::Status>()?,
        Offer::of::<planners::Hotspots>()?,
        Offer::of::<planners::Freeze>()?,
        Offer::of::<planners::Split>()?,
    ];
    let server = Server { global: Arc::new(global), offers };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        server.serve(rmcp::transport::stdio()).await?.waiting().await?;
        Ok(())
    });
    // A read of standard input cannot be cancelled.
    runtime.shutdown_background();
    served
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("keelson", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let definitions = self.offers.iter().map(|it| it.definition.clone());
        Ok(ListToolsResult::with_all_items(definitions.collect()))
    }

    /// A refusal or a mistake is a result, and no protocol error, so that the model reads it.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let CallToolRequestParams { name, arguments, .. } = request;
        let offer = self.offers.iter().find(|it| it.definition.name == name).cloned();
        let offer = offer
            .ok_or_else(|| ErrorData::invalid_params(format!("there is no tool `{name}`"), None))?;
        let global = self.global.clone();
        let answer = move || offer.answer(arguments.unwrap_or_default(), &global);
        let result = match tokio::task::spawn_blocking(answer).await {
            Ok(Ok(reply)) => CallToolResult::structured(reply),
            Ok(Err(error)) => failure(error.into()),
            Err(panic) => return Err(ErrorData::internal_error(panic.to_string(), None)),
        };
        Ok(result.into())
    }
}

impl Offer {
    fn of<T: Tool>() -> Result<Offer> {
        let schema = schema_for_input::<Arguments<T>>().map_err(anyhow::Error::msg)?;
        let hints =
            ToolAnnotations::new().read_only(T::IS_READ_ONLY).destructive(false).open_world(false);
        let definition = rmcp::model::Tool::new(T::NAME, T::DESCRIPTION, schema).annotate(hints);
        Ok(Offer { definition, call: call::<T> })
    }

    /// A misspelt argument must not pass for one that was left out.
    fn answer(&self, arguments: JsonObject, global: &Global) -> Result<Value> {
        let known = &self.definition.input_schema["properties"];
        let unknown: Vec<_> = arguments.keys().filter(|it| known.get(it).is_none()).collect();
        ensure!(unknown.is_empty(), "`{}` takes no {}", self.definition.name, list(unknown));
        (self.call)(arguments, global)
    }
}

fn failure(error: Error) -> CallToolResult {
    let text = format!("{}\n(error code: {})", error.message, error.code.name());
    let mut result = CallToolResult::error(vec![ContentBlock::text(text)]);
    result.structured_content = Some(output::error_json(&error));
    result
}

/// Each call finds its repository afresh, since an agent may change worktree while this runs.
fn call<T: Tool>(arguments: JsonObject, global: &Global) -> Result<Value> {
    let Arguments::<T> { directory, worker, tool } = serde_json::from_value(arguments.into())?;
    let home = global.directory.clone().map_or_else(env::current_dir, Ok)?;
    let directory = Some(directory.map_or(home.clone(), |it| home.join(it)));
    let worker = worker.or_else(|| global.worker.clone());
    let mut backend = Backend::new(&Global { directory, worker, ..global.clone() })?;
    // Some clients start their servers in the home folder, which is not to be indexed.
    ensure!(
        backend.repository.is_git() || backend::is_in_project(&backend.directory),
        "{} is in no repository: pass your worktree as `directory`",
        backend.directory.display()
    );
    tool.call(&mut backend)
}

/// An argument that only some of a tool's actions need.
fn needed<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.with_context(|| format!("this action needs `{name}`"))
}
