//! A message of a thread, in LangChain's form.

use models::chat::{Call, Turn, Usage};
use secrets::Scanner;
use serde_json::Value;

use super::{Fault, client::items};

/// Blocks by which a model's provider says that it has run a tool itself.
const PROVIDERS_TOOLS: [&str; 7] = [
    "code_interpreter_call",
    "file_search_call",
    "mcp_call",
    "mcp_tool_use",
    "server_tool_call",
    "server_tool_use",
    "web_search_call",
];
/// How DeerFlow names the faults of a model that waiting may cure.
const PASSING: [&str; 4] = ["transient", "busy", "burst_rate", "circuit_open"];

#[derive(Clone, Copy)]
pub(super) struct Message<'a>(pub &'a Value);

/// A model's wish to use a tool.
pub(super) struct Wish<'a> {
    pub id: &'a str,
    pub tool: &'a str,
    pub arguments: &'a Value,
}

impl<'a> Message<'a> {
    pub(super) fn id(self) -> &'a str {
        text(&self.0["id"])
    }

    pub(super) fn is_turn(self) -> bool {
        self.0["type"] == "ai"
    }

    /// The id of the call that it is the result of.
    pub(super) fn result_of(self) -> Option<&'a str> {
        self.0["tool_call_id"].as_str()
    }

    pub(super) fn text(self) -> String {
        let content = &self.0["content"];
        let blocks = items(content).filter(|it| it.is_string() || it["type"] == "text");
        [content]
            .into_iter()
            .chain(blocks)
            .map(|it| it.as_str().unwrap_or(text(&it["text"])))
            .collect()
    }

    pub(super) fn wishes(self) -> impl Iterator<Item = Wish<'a>> {
        let call = |it: &'a Value| Wish {
            id: text(&it["id"]),
            tool: text(&it["name"]),
            arguments: &it["args"],
        };
        items(&self.0["tool_calls"]).map(call)
    }

    /// The tools that the model's provider has run while it wrote this.
    pub(super) fn providers_tools(self) -> impl Iterator<Item = &'a str> {
        let used =
            items(&self.0["content"]).filter(|it| PROVIDERS_TOOLS.contains(&text(&it["type"])));
        used.map(|it| it["name"].as_str().unwrap_or(text(&it["type"])))
    }

    pub(super) fn is_error(self) -> bool {
        self.0["status"] == "error"
    }

    /// Whether this result is DeerFlow's word that it did not run the tool. Any other error may have
    /// come after the tool had its effect.
    pub(super) fn is_refusal(self) -> bool {
        let (tool, said) = (text(&self.0["name"]), self.text());
        let refusals = [
            format!("Error: {tool} is not a valid tool"),
            format!("Error: Tool '{tool}' is not allowed by the active skill policy"),
            format!("Guardrail denied: tool '{tool}' was blocked"),
        ];
        self.is_error() && refusals.iter().any(|it| said.starts_with(it))
    }

    /// When its model fails, DeerFlow writes an apology in place of the answer.
    pub(super) fn fault(self) -> Option<Fault> {
        let more = &self.0["additional_kwargs"];
        (more["deerflow_error_fallback"] == true).then(|| {
            let cause = more["error_detail"].as_str().map_or_else(|| self.text(), Into::into);
            let may_pass = PASSING.contains(&text(&more["error_reason"]));
            Fault::new(format!("got no reply from its model: {cause}"), may_pass)
        })
    }

    /// As the journal keeps it, redacted.
    pub(super) fn turn(self, secrets: &Scanner) -> Turn {
        let (about, used) = (&self.0["response_metadata"], &self.0["usage_metadata"]);
        let count = |it: &Value| it.as_u64().unwrap_or_default();
        let call = |Wish { id, tool, arguments }| Call {
            id: id.into(),
            tool: secrets.redact(tool).into(),
            arguments: secrets.redact(&arguments.to_string()).into(),
        };
        let ends = ["finish_reason", "stop_reason"].map(|key| text(&about[key]).to_lowercase());
        let model = about["model_name"].as_str().or(about["model"].as_str());
        Turn {
            model: format!("deerflow/{}", model.unwrap_or("unnamed")),
            text: secrets.redact(&self.text()).into(),
            calls: self.wishes().map(call).collect(),
            cut_short: ends.iter().any(|it| it == "length" || it == "max_tokens"),
            usage: Usage {
                input: count(&used["input_tokens"]),
                cached: count(&used["input_token_details"]["cache_read"]),
                output: count(&used["output_tokens"]),
                cost: None,
            },
            reasoning: Value::Null,
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn thinking_is_no_part_of_the_text_and_a_providers_tool_is_named() {
        let message = json!({"type": "ai", "content": [
            {"type": "thinking", "thinking": "hm"},
            {"type": "server_tool_use", "name": "web_search"},
            {"type": "text", "text": "One"},
            ", two",
        ]});
        assert_eq!(Message(&message).text(), "One, two");
        assert_eq!(Vec::from_iter(Message(&message).providers_tools()), ["web_search"]);
    }

    #[test]
    fn a_tool_that_failed_or_prints_a_refusal_has_run() {
        let is_refusal = |status, content| {
            Message(&json!({"name": "bash", "status": status, "content": content})).is_refusal()
        };
        assert!(is_refusal("error", "Error: bash is not a valid tool, try one of [ls]."));
        assert!(!is_refusal("success", "Error: bash is not a valid tool, try one of [ls]."));
        assert!(!is_refusal("error", "Error: Tool 'bash' failed with OSError: full"));
    }
}
