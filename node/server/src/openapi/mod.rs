//! The OpenAPI document, made from the same calls as the routes.

mod raw;

use api::{Call, Details, Kind, access::Rank};
use http::{Method, StatusCode};
use serde_json::{Value, json};
use utoipa::{PartialSchema, ToSchema};

pub(crate) const PATH: &str = "/api/openapi.json";

const RANKS: &str = "Each operation names the lowest rank that may call it. They rise in the order \
    `anyone`, the roles `demo` and `user`, the scopes `read`, `agent` and `publish`, the role \
    `admin`, and `owner`. A token with the scope `ingest` opens only the route of its source.";

const FAILURES: [(Kind, &str); 10] = [
    (Kind::Invalid, "The request, or a file that it names, is wrong."),
    (Kind::Unauthorized, "The token, password or code is missing or wrong."),
    (Kind::Forbidden, "The caller may not do this."),
    (Kind::NotFound, "What the request names is not there."),
    (Kind::Conflict, "The state of the node does not allow it."),
    (Kind::TooLarge, "The request is past a limit."),
    (Kind::NeedsConsent, "It needs consent to `details.offers`."),
    (Kind::TooManyRequests, "The caller is past a rate limit."),
    (Kind::Internal, "The node itself failed, as with a full disk."),
    (Kind::Unavailable, "A peer or a service can't be reached."),
];

/// Adds one call to the document.
pub(crate) type Describe = fn(&mut Value);

pub(crate) fn document(calls: &[Describe]) -> Value {
    let version = env!("CARGO_PKG_VERSION");
    let mut document = json!({
        "openapi": "3.1.0",
        "info": { "title": "BundleFabric", "version": version, "description": RANKS },
        "security": [{ "token": [] }],
        "components": { "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } } },
    });
    describe_failures(&mut document);
    raw::describe(&mut document);
    calls.iter().for_each(|describe| describe(&mut document));
    document
}

pub(crate) fn describe<C: Call>(document: &mut Value) {
    let mut request = json!(C::schema());
    let in_path: Vec<_> = C::path_fields().collect();
    let mut operation = operation(&C::name(), &request["description"], C::NEEDS);
    operation["parameters"] = parameters(&request, |name| match name {
        _ if in_path.contains(&name) => Some("path"),
        _ if C::METHOD == Method::GET || C::QUERY.contains(&name) => Some("query"),
        _ => None,
    });
    operation["responses"][C::STATUS.as_str()] =
        json!({ "description": "Done.", "content": success(C::Reply::schema()) });
    if C::METHOD != Method::GET {
        if let Some(fields) = request.get_mut("properties").and_then(Value::as_object_mut) {
            fields.retain(|name, _| !in_path.contains(&name.as_str()));
        }
        if let Some(required) = request.get_mut("required").and_then(Value::as_array_mut) {
            required.retain(|name| in_path.iter().all(|field| name != field));
        }
        // No body counts as `{}`, to which only the path adds.
        let bare = Value::from_iter(in_path.iter().map(|name| (*name, "")));
        let required = serde_json::from_value::<C>(bare).is_err();
        operation["requestBody"] = json!({ "required": required, "content": content(request) });
    }
    document["paths"][C::PATH][C::METHOD.as_str().to_lowercase()] = operation;
    add_schemas::<C>(document);
    add_schemas::<C::Reply>(document);
}

/// What every operation has, which includes the ways to fail.
fn operation(id: &str, summary: &Value, needs: Rank) -> Value {
    let failures = FAILURES.map(|(kind, _)| {
        let status = kind.status().as_u16();
        (status.to_string(), json!({ "$ref": format!("#/components/responses/{status}") }))
    });
    let mut operation = json!({
        "operationId": id,
        "summary": summary.as_str().unwrap_or_default(),
        "description": format!("It needs the rank `{needs}`."),
        "responses": Value::from_iter(failures),
    });
    if needs == Rank::Anyone {
        operation["security"] = json!([]);
    }
    operation
}

/// The fields of `request` that have a `place` outside the body.
fn parameters(request: &Value, place: impl Fn(&str) -> Option<&'static str>) -> Value {
    let is_required =
        |name: &str| request["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
    let parameter = |(name, schema): (&String, &Value)| {
        let (place, required) = (place(name)?, is_required(name));
        let mut it = json!({ "name": name, "in": place, "required": required, "schema": schema });
        if !required {
            // A field left empty is not given.
            it["allowEmptyValue"] = true.into();
        }
        Some(it)
    };
    request["properties"].as_object().into_iter().flatten().filter_map(parameter).collect()
}

fn describe_failures(document: &mut Value) {
    add_schemas::<Details>(document);
    let components = &mut document["components"];
    components["schemas"]["Failure"] = json!({
        "type": "object",
        "required": ["success", "error", "details"],
        "properties": {
            "success": { "const": false },
            "error": { "type": "string" },
            "details": Details::schema(),
        },
    });
    let body = content(json!({ "$ref": "#/components/schemas/Failure" }));
    for (kind, meaning) in FAILURES {
        components["responses"][kind.status().as_str()] =
            json!({ "description": meaning, "content": body });
    }
    components["responses"][StatusCode::TOO_MANY_REQUESTS.as_str()]["headers"]["Retry-After"] =
        json!({ "description": "In seconds.", "required": true, "schema": u64::schema() });
}

fn success(data: impl serde::Serialize) -> Value {
    content(json!({
        "type": "object",
        "required": ["success", "data"],
        "properties": { "success": { "const": true }, "data": data },
    }))
}

fn content(schema: Value) -> Value {
    json!({ "application/json": { "schema": schema } })
}

/// Adds the named schemas that `T` refers to.
fn add_schemas<T: ToSchema>(document: &mut Value) {
    let mut schemas = Vec::new();
    T::schemas(&mut schemas);
    for (name, schema) in schemas {
        document["components"]["schemas"][name] = json!(schema);
    }
}
