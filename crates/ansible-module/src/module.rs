//! The definition of a module, and the runner that calls it.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::spec::Spec;
use crate::stub::Manual;
use crate::{Arguments, Failure, Task};

/// The doc comments on the fields of the three types are the module's documentation.
pub trait Module {
    const DOC: Doc;
    type Options: DeserializeOwned + JsonSchema;
    /// Options shared with other modules. Users see one flat list.
    type Fragment: DeserializeOwned + JsonSchema;
    type Output: Serialize + JsonSchema;

    fn run(options: Self::Options, fragment: Self::Fragment, task: &mut Task)
    -> anyhow::Result<Self::Output>;
}

#[derive(Deserialize, JsonSchema)]
pub struct NoFragment {}

pub struct Doc {
    pub name: &'static str,
    pub summary: &'static str,
    /// Paragraphs. Text in backticks is shown as code.
    pub description: &'static [&'static str],
    /// Tasks, as YAML.
    pub examples: &'static str,
    /// Whether the module can change anything, and so has a diff to show.
    pub writes: bool,
}

/// A module with its types erased, for a table of modules.
pub struct Entry {
    pub doc: Doc,
    run: fn(Arguments, &mut Task) -> anyhow::Result<Value>,
    specs: fn() -> ([Spec; 2], Spec),
}

impl Entry {
    pub const fn of<M: Module>() -> Self {
        Self { doc: M::DOC, run: run::<M>, specs: || (option_specs::<M>(), Spec::of::<M::Output>()) }
    }

    /// Runs the module. `explain` turns the module's own errors into failures.
    pub fn call(&self, arguments: Arguments, explain: fn(anyhow::Error) -> Failure) -> Value {
        let mut task = Task::new(arguments.check_mode, arguments.diff_mode);
        let result = (self.run)(arguments, &mut task)
            .unwrap_or_else(|error| error.downcast::<Failure>().unwrap_or_else(explain).into_result());
        task.complete(result)
    }

    /// The documentation as YAML, for people.
    pub fn help(&self) -> anyhow::Result<String> {
        self.manual().help()
    }

    /// The Python file from which `ansible-doc` and ansible-lint learn about the module.
    pub fn stub(&self, author: &str) -> anyhow::Result<String> {
        self.manual().stub(author)
    }

    fn manual(&self) -> Manual<'_> {
        let (options, output) = (self.specs)();
        Manual { doc: &self.doc, options: options.into_iter().flat_map(|spec| spec.fields).collect(), output }
    }
}

fn option_specs<M: Module>() -> [Spec; 2] {
    [Spec::of::<M::Options>(), Spec::of::<M::Fragment>()]
}

fn run<M: Module>(arguments: Arguments, task: &mut Task) -> anyhow::Result<Value> {
    Ok(serde_json::to_value(call::<M>(arguments, task)?)?)
}

pub(crate) fn call<M: Module>(mut arguments: Arguments, task: &mut Task) -> anyhow::Result<M::Output> {
    let specs = option_specs::<M>();
    arguments.refuse_unknown(&specs)?;
    M::run(arguments.take(&specs[0])?, arguments.take(&specs[1])?, task)
}
