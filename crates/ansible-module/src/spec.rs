//! A Rust type described in Ansible's terms. It drives both coercion and documentation.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Str,
    Int,
    Float,
    Bool,
    List,
    Dict,
    Raw,
}

pub(crate) struct Spec {
    pub kind: Kind,
    pub description: String,
    pub default: Option<Value>,
    pub choices: Vec<String>,
    pub minimum: Option<i64>,
    pub maximum: Option<i64>,
    pub secret: bool,
    pub element: Option<Box<Spec>>,
    pub fields: Vec<Field>,
    /// Whether keys other than `fields` are an error.
    pub closed: bool,
    /// The field that a bare string stands for (the schema extension `x-shorthand`).
    pub shorthand: Option<String>,
}

pub(crate) struct Field {
    pub name: String,
    pub required: bool,
    pub spec: Spec,
}

impl Spec {
    pub fn of<T: JsonSchema>() -> Self {
        let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        Self::from_schema(settings.into_generator().into_root_schema_for::<T>().as_value())
    }

    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| field.name.as_str())
    }

    fn from_schema(outer: &Value) -> Self {
        // Some optional types come as `anyOf: [the type, null]`.
        let schema = outer["anyOf"].get(0).unwrap_or(outer);
        let choices = choices(schema);
        let kind = match schema["type"].get(0).unwrap_or(&schema["type"]).as_str() {
            Some("string") => Kind::Str,
            Some("integer") => Kind::Int,
            Some("number") => Kind::Float,
            Some("boolean") => Kind::Bool,
            Some("array") => Kind::List,
            Some("object") => Kind::Dict,
            _ if choices.is_empty() => Kind::Raw,
            _ => Kind::Str,
        };
        let field = |(name, property): (&String, &Value)| Field {
            name: name.clone(),
            required: items(&schema["required"]).any(|required| required == name),
            spec: Self::from_schema(property),
        };
        Self {
            kind,
            description: outer["description"].as_str().unwrap_or_default().to_owned(),
            default: outer.get("default").filter(|value| !is_blank(value)).cloned(),
            choices,
            minimum: schema["minimum"].as_i64(),
            maximum: schema["maximum"].as_i64(),
            secret: schema["writeOnly"] == true,
            element: schema.get("items").map(|element| Box::new(Self::from_schema(element))),
            fields: schema["properties"].as_object().into_iter().flatten().map(field).collect(),
            closed: schema["additionalProperties"] == false,
            shorthand: schema["x-shorthand"].as_str().map(str::to_owned),
        }
    }
}

/// The variants of an enum, which are listed under `oneOf` when they have doc comments.
fn choices(schema: &Value) -> Vec<String> {
    let own = items(&schema["enum"]).chain(schema.get("const")).filter_map(Value::as_str).map(str::to_owned);
    own.chain(items(&schema["oneOf"]).flat_map(choices)).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(|map| map.is_empty())
}
