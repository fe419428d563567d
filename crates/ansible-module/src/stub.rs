//! Renders a module's documentation and `argument_spec` from its Rust types.

use serde_json::{Value, json};

use crate::Doc;
use crate::spec::{Field, Kind, Spec};

pub(crate) struct Manual<'a> {
    pub doc: &'a Doc,
    pub options: Vec<Field>,
    pub output: Spec,
}

impl Manual<'_> {
    pub fn help(&self) -> anyhow::Result<String> {
        let mut page = self.documentation();
        page["returns"] = describe(&self.output.fields, returned);
        Ok(format!("{}\n# Examples\n{}", serde_yaml::to_string(&page)?, self.doc.examples.trim()))
    }

    pub fn stub(&self, author: &str) -> anyhow::Result<String> {
        let mut documentation = self.documentation();
        documentation["author"] = json!([author]);
        Ok(format!(
            include_str!("stub.py.in"),
            documentation = serde_yaml::to_string(&documentation)?,
            examples = self.doc.examples.trim(),
            returns = serde_yaml::to_string(&describe(&self.output.fields, returned))?,
            argument_spec = serde_json::to_string_pretty(&describe(&self.options, argument))?,
        ))
    }

    fn documentation(&self) -> Value {
        let diff_support = if self.doc.writes { "full" } else { "none" };
        json!({
            "module": self.doc.name,
            "short_description": self.doc.summary,
            "description": self.doc.description.iter().map(|text| markup(text)).collect::<Vec<_>>(),
            "attributes": {
                "check_mode": {"description": "Writes nothing and predicts C(changed).", "support": "full"},
                "diff_mode": {"description": "Shows what changes, without secrets.", "support": diff_support},
            },
            "options": describe(&self.options, option),
        })
    }
}

fn describe(fields: &[Field], render: fn(&Field) -> Value) -> Value {
    Value::Object(fields.iter().map(|field| (field.name.clone(), render(field))).collect())
}

/// The keys that documentation and `argument_spec` have in common.
fn shape(Field { required, spec, .. }: &Field) -> Value {
    let mut shape = json!({"type": type_name(spec)});
    if let Some(element) = &spec.element {
        shape["elements"] = json!(type_name(element));
    }
    if *required {
        shape["required"] = json!(true);
    }
    if let Some(default) = &spec.default {
        shape["default"] = default.clone();
    }
    if !spec.choices.is_empty() {
        shape["choices"] = json!(spec.choices);
    }
    shape
}

fn argument(field: &Field) -> Value {
    let mut argument = shape(field);
    argument["no_log"] = json!(field.spec.secret);
    argument
}

fn option(field: &Field) -> Value {
    with_prose(shape(field), &field.spec, "suboptions", option)
}

fn returned(field: &Field) -> Value {
    let when = if field.required { "success" } else { "when it applies" };
    with_prose(json!({"type": type_name(&field.spec), "returned": when}), &field.spec, "contains", returned)
}

fn with_prose(mut entry: Value, spec: &Spec, children_key: &str, render: fn(&Field) -> Value) -> Value {
    entry["description"] = spec.description.split("\n\n").map(markup).collect();
    let children = &spec.element.as_deref().unwrap_or(spec).fields;
    if !children.is_empty() {
        entry[children_key] = describe(children, render);
    }
    entry
}

fn type_name(spec: &Spec) -> &'static str {
    match spec.kind {
        Kind::Dict if spec.shorthand.is_some() => "raw",
        Kind::Str => "str",
        Kind::Int => "int",
        Kind::Float => "float",
        Kind::Bool => "bool",
        Kind::List => "list",
        Kind::Dict => "dict",
        Kind::Raw => "raw",
    }
}

/// One line, with Markdown's backticks as Ansible's `C()`.
fn markup(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let parts = line.split('`').enumerate();
    parts.map(|(index, part)| if index % 2 == 1 { format!("C({part})") } else { part.to_owned() }).collect()
}
