//! The OpenAPI document, made from the same calls as the routes.

use api::{
    Call, Details,
    bundles::Format,
    contents::{Download, UPLOADS, Uploaded},
};
use http::Method;
use serde_json::{Value, json};
use utoipa::{PartialSchema, ToSchema};

/// Adds one call to the document.
pub(crate) type Describe = fn(&mut Value);

pub(crate) fn document(calls: &[Describe]) -> Value {
    let failure = json!({
        "type": "object",
        "required": ["success", "error", "details"],
        "properties": {
            "success": { "const": false },
            "error": { "type": "string" },
            "details": Details::schema(),
        },
    });
    let mut document = json!({
        "openapi": "3.1.0",
        "info": { "title": "BundleFabric", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "token": [] }],
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "responses": { "Failure": { "description": "The call failed.", "content": content(failure) } },
        },
        "paths": {
            "/health": { "get": {
                "operationId": "Health",
                "summary": "Say that the node answers.",
                "security": [],
                "responses": { "200": { "description": "It does." } },
            } },
        },
    });
    add_schemas::<Details>(&mut document);
    describe_files(&mut document);
    calls.iter().for_each(|describe| describe(&mut document));
    document
}

pub(crate) fn describe<C: Call>(document: &mut Value) {
    let mut request = json!(C::schema());
    let in_path: Vec<_> = C::path_fields().collect();
    let fields = request["properties"].as_object().cloned().unwrap_or_default();
    let is_required =
        |name: &str| request["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
    let parameters = fields.iter().filter_map(|(name, schema)| {
        let place = match name.as_str() {
            name if in_path.contains(&name) => "path",
            name if C::METHOD == Method::GET || C::QUERY.contains(&name) => "query",
            _ => return None,
        };
        Some(json!({ "name": name, "in": place, "required": is_required(name), "schema": schema }))
    });
    let mut operation = json!({
        "operationId": C::name(),
        "summary": request["description"].as_str().unwrap_or_default(),
        "description": format!("It needs the scope `{}`.", C::NEEDS),
        "parameters": parameters.collect::<Vec<_>>(),
        "responses": {
            C::STATUS.as_str(): { "description": "Done.", "content": success::<C::Reply>() },
            "default": { "$ref": "#/components/responses/Failure" },
        },
    });
    if C::METHOD != Method::GET {
        if let Some(fields) = request.get_mut("properties").and_then(Value::as_object_mut) {
            fields.retain(|name, _| !in_path.contains(&name.as_str()));
        }
        if let Some(required) = request.get_mut("required").and_then(Value::as_array_mut) {
            required.retain(|name| in_path.iter().all(|field| name != field));
        }
        operation["requestBody"] = json!({ "content": content(request) });
    }
    document["paths"][C::PATH][C::METHOD.as_str().to_lowercase()] = operation;
    add_schemas::<C>(document);
    add_schemas::<C::Reply>(document);
}

/// The two routes whose bodies are not JSON.
fn describe_files(document: &mut Value) {
    let (zip, failure) =
        (json!({ "application/zip": {} }), json!({ "$ref": "#/components/responses/Failure" }));
    document["paths"][UPLOADS]["post"] = json!({
        "operationId": "Upload",
        "summary": "Send a zip of one file or folder, which later calls may name as a path.",
        "requestBody": { "content": zip },
        "responses": { "200": { "description": "Done.", "content": success::<Uploaded>() }, "default": failure },
    });
    document["paths"][Download::PATH]["get"] = json!({
        "operationId": "Download",
        "summary": "Get a bundle as a `.bundle` file, or as a zip of its folder or skill.",
        "parameters": [
            { "name": "ref", "in": "query", "required": true, "schema": String::schema() },
            { "name": "format", "in": "query", "schema": Format::schema() },
        ],
        "responses": { "200": { "description": "The zip.", "content": zip }, "default": failure },
    });
}

fn success<T: PartialSchema>() -> Value {
    content(json!({
        "type": "object",
        "required": ["success", "data"],
        "properties": { "success": { "const": true }, "data": T::schema() },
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
