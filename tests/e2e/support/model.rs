//! A scripted model server on loopback. It speaks the streaming APIs of Anthropic, OpenAI and Google.
//!
//! The reply follows from the conversation, and never from a count of requests, since clients make
//! calls of their own on the side.

use std::{
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

/// Of each reply. The input is without the cache, and the output is with the thinking.
const INPUT_TOKENS: u64 = 100;
const OUTPUT_TOKENS: u64 = 10;
const CACHED_TOKENS: u64 = 30;
const THINKING_TOKENS: u64 = 4;

pub(crate) struct Model {
    server: Arc<Server>,
    conversations: Arc<Mutex<Vec<Conversation>>>,
}

/// One request of an agent.
#[derive(Clone)]
pub(crate) struct Conversation {
    /// The whole body, as JSON.
    pub(crate) text: String,
    /// How many tool calls have been answered in it.
    pub(crate) results: usize,
    pub(crate) has_tools: bool,
}

pub(crate) enum Turn {
    Say(&'static str),
    /// A tool's name, as its client calls it, and its input.
    Call(&'static str, Value),
    /// An HTTP status, and its message.
    Refuse(u16, &'static str),
}

impl Model {
    pub(crate) fn start(mut script: impl FnMut(&Conversation) -> Turn + Send + 'static) -> Model {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let conversations = Arc::<Mutex<Vec<_>>>::default();
        let (listener, heard) = (server.clone(), conversations.clone());
        thread::spawn(move || {
            for mut request in listener.incoming_requests() {
                let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                let events = match request.url().split('?').next().unwrap_or_default() {
                    "/v1/messages" => anthropic,
                    "/v1/responses" => openai,
                    path if path.ends_with(":streamGenerateContent") => google,
                    _ => {
                        _ = request.respond(Response::empty(404));
                        continue;
                    }
                };
                let conversation = Conversation::of(&body);
                let turn = script(&conversation);
                if let Turn::Refuse(status, message) = turn {
                    let error = json!({"type": "error", "error": {"type": "error", "code": status, "message": message}});
                    let kind = Header::from_bytes("Content-Type", "application/json").unwrap();
                    _ = request.respond(
                        Response::from_string(error.to_string())
                            .with_status_code(status)
                            .with_header(kind),
                    );
                    continue;
                }
                let events =
                    events(turn, &format!("call_{}", conversation.results), &body["model"]);
                heard.lock().unwrap().push(conversation);
                let kind = Header::from_bytes("Content-Type", "text/event-stream").unwrap();
                _ = request.respond(
                    Response::from_string(String::from_iter(events.iter().map(frame)))
                        .with_header(kind),
                );
            }
        });
        Model { server, conversations }
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    /// All that it has served: input, output and cache reads.
    pub(crate) fn tokens(&self) -> [u64; 3] {
        [INPUT_TOKENS, OUTPUT_TOKENS, CACHED_TOKENS]
            .map(|it| it * self.conversations().len() as u64)
    }

    /// Oldest first.
    pub(crate) fn conversations(&self) -> Vec<Conversation> {
        self.conversations.lock().unwrap().clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl Conversation {
    fn of(body: &Value) -> Conversation {
        const RESULTS: [&str; 3] = [
            r#""type":"tool_result""#,
            r#""type":"function_call_output""#,
            r#""functionResponse":"#,
        ];
        let text = body.to_string();
        let results = RESULTS.iter().map(|it| text.matches(it).count()).sum();
        Conversation {
            text,
            results,
            has_tools: body["tools"].as_array().is_some_and(|it| !it.is_empty()),
        }
    }
}

fn frame(event: &Value) -> String {
    let name = event["type"].as_str().map(|name| format!("event: {name}\n"));
    format!("{}data: {event}\n\n", name.unwrap_or_default())
}

fn anthropic(turn: Turn, id: &str, model: &Value) -> Vec<Value> {
    let (block, delta, reason) = match turn {
        Turn::Say(text) | Turn::Refuse(_, text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Turn::Call(name, input) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
    };
    let usage = |output: u64| json!({"input_tokens": INPUT_TOKENS, "cache_read_input_tokens": CACHED_TOKENS, "output_tokens": output});
    let message = json!({
        "id": format!("message_{id}"), "type": "message", "role": "assistant", "model": model,
        "content": [], "usage": usage(1),
    });
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage(OUTPUT_TOKENS)}),
        json!({"type": "message_stop"}),
    ]
}

fn openai(turn: Turn, id: &str, _: &Value) -> Vec<Value> {
    let item = match turn {
        Turn::Say(text) | Turn::Refuse(_, text) => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
        Turn::Call(name, input) => {
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": input.to_string()})
        }
    };
    let usage = json!({
        "input_tokens": INPUT_TOKENS + CACHED_TOKENS, "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "output_tokens": OUTPUT_TOKENS, "output_tokens_details": {"reasoning_tokens": THINKING_TOKENS},
        "total_tokens": INPUT_TOKENS + CACHED_TOKENS + OUTPUT_TOKENS,
    });
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}

fn google(turn: Turn, _: &str, _: &Value) -> Vec<Value> {
    let part = match turn {
        Turn::Say(text) | Turn::Refuse(_, text) => json!({"text": text}),
        Turn::Call(name, input) => json!({"functionCall": {"name": name, "args": input}}),
    };
    let usage = json!({
        "promptTokenCount": INPUT_TOKENS + CACHED_TOKENS, "cachedContentTokenCount": CACHED_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS - THINKING_TOKENS, "thoughtsTokenCount": THINKING_TOKENS,
        "totalTokenCount": INPUT_TOKENS + CACHED_TOKENS + OUTPUT_TOKENS,
    });
    let candidate = json!({"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"});
    vec![json!({"candidates": [candidate], "usageMetadata": usage})]
}
