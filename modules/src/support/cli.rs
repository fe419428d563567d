//! The command line, and the one place where an outcome becomes output and an exit code.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use ansible_module::{Arguments, Entry, Failure};
use join_core::Fault;
use join_core::values::listed;
use serde_json::{Value, json};

const AUTHOR: &str = "The kubejoin maintainers";
const USAGE: &str = "\
Usage: kubejoin <module> [ARGSFILE]   run a module on a JSON object, by default from standard input
       kubejoin <module> --help       show its options, results and examples
       kubejoin <module> --stub       print its Python stub for ansible-doc
       kubejoin --list | --version | --help

Under a module's name, this program is a plain Ansible module: <module> ARGSFILE

Modules:";

enum Reply {
    Text(String),
    Result(Value),
}

pub fn run(modules: &[Entry]) -> ExitCode {
    let words: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let (text, failed) =
        match reply(modules, &words).unwrap_or_else(|failure| Reply::Result(failure.into_result())) {
            Reply::Text(text) => (text, false),
            Reply::Result(result) => (result.to_string(), result["failed"] == true),
        };
    let printed = writeln!(io::stdout(), "{}", text.trim_end());
    if failed || printed.is_err() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

fn reply(modules: &[Entry], words: &[&str]) -> Result<Reply, Failure> {
    let find = |name: &str| modules.iter().find(|module| module.doc.name == name);
    let (program, rest) = words.split_first().unwrap_or((&"", &[]));
    let (module, rest) = match (find(own_name(program)), rest) {
        (_, ["--version" | "-V"]) => {
            return Ok(Reply::Text(format!("kubejoin {}", env!("CARGO_PKG_VERSION"))));
        }
        (Some(module), rest) => (module, rest),
        (None, ["--help" | "-h"]) => return Ok(Reply::Text(help(modules))),
        (None, ["--list"]) => {
            return Ok(Reply::Text(modules.iter().flat_map(|module| [module.doc.name, "\n"]).collect()));
        }
        (None, rest) => {
            rest.split_first().and_then(|(name, rest)| Some((find(name)?, rest))).ok_or_else(|| {
                let names = listed(modules.iter().map(|module| module.doc.name));
                usage_error(format!("the first argument must be one of the modules: {names}"))
            })?
        }
    };
    let arguments = match rest {
        ["--help" | "-h"] => return module.help().map(Reply::Text).map_err(explain),
        ["--stub"] => return module.stub(AUTHOR).map(Reply::Text).map_err(explain),
        [] | ["-"] => Arguments::read(io::stdin().lock())?,
        [inline] if inline.contains(['{', '=']) && !Path::new(inline).exists() => {
            return Err(usage_error("arguments go in a file or on standard input, not on the command line"));
        }
        [path] => Arguments::read(
            File::open(path).map_err(|error| usage_error(format!("cannot read {path}: {error}")))?,
        )?,
        _ => return Err(usage_error("a module takes one argument, the path of a JSON file")),
    };
    Ok(Reply::Result(module.call(arguments, explain)))
}

/// Ansible uploads a module as `AnsiballZ_<name>`, where the name may be qualified.
fn own_name(program: &str) -> &str {
    let file = program.rsplit('/').next().unwrap_or_default();
    file.trim_start_matches("AnsiballZ_").rsplit('.').next().unwrap_or_default()
}

fn help(modules: &[Entry]) -> String {
    let rows = modules.iter().map(|module| format!("\n  {:24}{}", module.doc.name, module.doc.summary));
    [USAGE.to_owned()].into_iter().chain(rows).collect()
}

fn usage_error(msg: impl Into<String>) -> Failure {
    Failure::new("invalid_argument", msg, "See `kubejoin --help`.")
}

/// The reason comes from the fault at the root, and the message from the whole chain of context.
pub fn explain(error: anyhow::Error) -> Failure {
    let msg = format!("{error:#}");
    match error.downcast::<Fault>() {
        Ok(fault) => {
            let failure = Failure::new(&fault.reason.to_string(), &msg, &fault.hint);
            let details = json!(fault.with_msg(msg)).as_object().cloned().unwrap_or_default();
            Failure { details: details.into(), ..failure }
        }
        Err(_) => Failure::new("internal_error", msg, "Please report this."),
    }
}
