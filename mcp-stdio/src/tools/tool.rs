//! Makes a tool of an async function. Its argument and result types give the schemas.

use std::pin::Pin;
use std::sync::Arc;

use rmcp::model::{self, CallToolResult, JsonObject, ToolAnnotations};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::call::devices::news;
use crate::call::devices::outcome::{Outcome, Reported, Verdict};
use crate::call::{Call, NoResult};

/// An error may quote what the model sent.
const MAX_MISTAKE_BYTES: usize = 512;

type Running = Pin<Box<dyn Future<Output = Result<CallToolResult, NoResult>> + Send>>;

/// What calling a tool does to the world.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// Changes nothing, but takes the person's attention each time.
    Asks,
    /// Changes nothing, but starts another wait each time.
    Waits,
    /// Changes the console's state, destroys nothing, and is safe to repeat.
    Sets,
    /// Makes hardware do something, which may be neither safe to repeat nor possible to undo.
    Acts,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoArguments {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    /// Seconds to wait
    pub timeout_s: Option<f64>,
}

pub struct Tool {
    name: &'static str,
    description: &'static str,
    effect: Effect,
    /// Not made until they are asked for, to keep the start quick.
    schemas: fn() -> [Arc<JsonObject>; 2],
    run: Box<dyn Fn(Call) -> Running + Send + Sync>,
}

impl Tool {
    pub fn new<Arguments, Output, Work>(
        name: &'static str,
        description: &'static str,
        effect: Effect,
        function: fn(Call, Arguments) -> Work,
    ) -> Self
    where
        Arguments: DeserializeOwned + JsonSchema + Send + 'static,
        Output: Serialize + JsonSchema,
        Work: Future<Output = Result<Output, NoResult>> + Send + 'static,
    {
        let schemas = schemas::<Arguments, Output>;
        let run = move |mut call: Call| -> Running {
            Box::pin(async move {
                let arguments = parse(&mut call).map_err(NoResult::invalid)?;
                let result = serde_json::to_value(function(call, arguments).await?)?;
                Ok(CallToolResult::structured(result))
            })
        };
        Self { name, description, effect, schemas, run: Box::new(run) }
    }

    /// A tool whose every result has a `status`, also when it is an error.
    pub fn reporting<Arguments, Details, Work>(
        name: &'static str,
        description: &'static str,
        effect: Effect,
        function: fn(Call, Arguments) -> Work,
    ) -> Self
    where
        Arguments: DeserializeOwned + JsonSchema + Send + 'static,
        Details: Serialize + JsonSchema + Send,
        Work: Future<Output = Reported<Details>> + Send + 'static,
    {
        let schemas = schemas::<Arguments, Outcome<Details>>;
        let run = move |mut call: Call| -> Running {
            Box::pin(async move {
                let session = Arc::clone(&call.session);
                let mut outcome = match parse(&mut call) {
                    Ok(arguments) => function(call, arguments).await.unwrap_or_else(Outcome::from),
                    Err(mistake) => Verdict::invalid(mistake).into(),
                };
                outcome.news = news::take(&session).await;
                let result = serde_json::to_value(&outcome)?;
                if outcome.verdict.is_error() {
                    return Err(NoResult::Failed(result));
                }
                let mut result = CallToolResult::structured(result);
                result.content.splice(..0, outcome.images);
                Ok(result)
            })
        };
        Self { name, description, effect, schemas, run: Box::new(run) }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn describe(&self) -> model::Tool {
        let [input, output] = (self.schemas)();
        let annotations = ToolAnnotations::new()
            .read_only(matches!(self.effect, Effect::Reads | Effect::Asks | Effect::Waits))
            .idempotent(matches!(self.effect, Effect::Reads | Effect::Sets))
            .destructive(self.effect == Effect::Acts)
            .open_world(self.effect == Effect::Acts);
        model::Tool::new(self.name, self.description, input)
            .with_raw_output_schema(output)
            .with_annotations(annotations)
    }

    pub fn run(&self, call: Call) -> Running {
        (self.run)(call)
    }
}

/// The call's arguments, or the mistake in them.
fn parse<T: DeserializeOwned>(call: &mut Call) -> Result<T, String> {
    let arguments = Value::Object(call.params.arguments.take().unwrap_or_default());
    serde_path_to_error::deserialize(arguments)
        .map_err(|mistake| protocol::text::line(&mistake.to_string(), MAX_MISTAKE_BYTES))
}

fn schemas<Arguments: JsonSchema, Output: JsonSchema>() -> [Arc<JsonObject>; 2] {
    let settings = SchemaSettings::draft2020_12();
    [schema::<Arguments>(settings.clone()), schema::<Output>(settings.for_serialize())]
}

/// A plain schema: some clients follow no `$ref`, and warn of formats such as `uint8`.
fn schema<T: JsonSchema>(mut settings: SchemaSettings) -> Arc<JsonObject> {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let plain = RecursiveTransform(|schema: &mut Schema| {
        schema.remove("format");
        // A default of null says only that it may be left out.
        if schema.get("default").is_some_and(Value::is_null) {
            schema.remove("default");
        }
    });
    let mut root = settings.with_transform(plain).into_generator().into_root_schema_for::<T>();
    let mut object = std::mem::take(root.ensure_object());
    object.retain(|key, _| key != "title" && key != "description");
    object.entry("properties").or_insert(json!({}));
    Arc::new(object)
}
