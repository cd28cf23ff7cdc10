//! What rmcp calls: the server's description, its list of tools, and each call.

use std::sync::Arc;

use clap::ValueEnum;
use protocol::{RELEASE, Request, text};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio_util::sync::CancellationToken;

use crate::broker::Broker;
use crate::call::devices::Devices;
use crate::call::devices::bridges::Bridges;
use crate::call::dialog::Dialogs;
use crate::call::{Call, NoResult, Session};
use crate::options::Options;
use crate::tools::{Group, Tool};

const INTRODUCTION: &str = "The person has a MIDI keyboard with no screen, which all their agents \
    share; questions queue. A white key on its right half is yes, any black key is no, and three \
    keys together are the emergency stop. On `estop`, stop work and tell the person.";

const CODEX: &str = "codex-mcp-client";

pub struct Server {
    session: Arc<Session>,
    groups: Vec<Group>,
    tools: Vec<Tool>,
}

impl Server {
    pub fn new(
        options: &Options,
        broker: Broker,
        bridges: Bridges,
        client_left: CancellationToken,
    ) -> Self {
        let mut groups = Group::value_variants().to_vec();
        groups.retain(|group| options.tools.is_empty() || options.tools.contains(group));
        let max_wait = options.max_wait.unwrap_or(Request::DEFAULT_TIMEOUT);
        let devices = Devices::new(bridges, client_left.clone());
        let session =
            Session { broker, max_wait, dialogs: Dialogs::default(), devices, client_left };
        let tools = groups.iter().flat_map(|group| group.tools()).collect();
        Self { session: Arc::new(session), groups, tools }
    }

    fn tool(&self, name: &str) -> Result<&Tool, ErrorData> {
        self.tools.iter().find(|tool| tool.name() == name).ok_or_else(|| {
            let names = Vec::from_iter(self.tools.iter().map(Tool::name)).join(", ");
            let message = format!("There is no tool `{}`; use {names}.", text::line(name, 128));
            ErrorData::invalid_params(message, None)
        })
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let limit = format!("No call waits over {} s.", self.session.max_wait.as_secs_f64());
        let mut instructions = vec![INTRODUCTION];
        instructions.extend(self.groups.iter().map(|group| group.instructions()));
        instructions.push(&limit);
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(
                Implementation::new("midi-console", RELEASE).with_title("MIDI console"),
            )
            .with_instructions(instructions.join(" "))
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(Tool::describe).collect()))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = self.tool(&params.name)?;
        let is_codex = context.client_info().is_some_and(|client| client.name == CODEX);
        Ok(match tool.run(Call::new(Arc::clone(&self.session), params, context)).await {
            Ok(mut result) => {
                // Given a structure, Codex drops the content. The text has the same in it.
                if is_codex && result.content.iter().any(|content| content.as_image().is_some()) {
                    result.structured_content = None;
                }
                result.into()
            }
            Err(NoResult::Error(text)) => {
                CallToolResult::error(vec![ContentBlock::text(text)]).into()
            }
            Err(NoResult::Failed(result)) => CallToolResult::structured_error(result).into(),
            Err(NoResult::InputRequired(dialog)) => (*dialog).into(),
        })
    }
}
