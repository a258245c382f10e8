//! The TOML file that says how to call the functions of a source file.

use super::read;
use model::Error;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    setup: Option<PathBuf>,
    #[serde(alias = "assumptions")]
    assume: Vec<String>,
    arguments: Table,
    functions: std::collections::BTreeMap<String, Table>,
}

#[derive(Default)]
pub struct Inputs {
    pub setup: Option<PathBuf>,
    /// Each as `NAME=VALUE` or `FUNCTION:NAME=VALUE`.
    pub arguments: Vec<String>,
    /// Each as `FACT` or `FUNCTION:FACT`.
    pub assumptions: Vec<String>,
    /// What the file's paths are relative to.
    pub folder: PathBuf,
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` must be a number or a string")]
struct WrongType(String);

impl Inputs {
    /// `fir.lanecost.toml` for `fir.c`, if there is one.
    pub fn beside(source: &Path) -> Option<PathBuf> {
        Some(source.with_extension("lanecost.toml")).filter(|path| path.is_file())
    }

    pub fn read(path: &Path) -> Result<Self, Error> {
        let invalid = |why: &dyn std::fmt::Display| Error::Usage(format!("{}: {why}", path.display()));
        let file: File = toml::from_str(&String::from_utf8_lossy(&read(path)?)).map_err(|error| invalid(&error))?;
        let folder = path.with_file_name("");
        let mut inputs = Self {
            setup: file.setup.map(|setup| folder.join(setup)),
            arguments: Vec::new(),
            assumptions: file.assume,
            folder,
        };
        let own = file.functions.iter().map(|(function, table)| (format!("{function}:"), table));
        for (prefix, table) in [(String::new(), &file.arguments)].into_iter().chain(own) {
            inputs.add(&prefix, table).map_err(|error| invalid(&error))?;
        }
        Ok(inputs)
    }

    fn add(&mut self, prefix: &str, table: &Table) -> Result<(), WrongType> {
        for (name, value) in table {
            match value {
                // `image.width = 8` is a table in TOML, and a member here.
                Value::Table(members) => self.add(&format!("{prefix}{name}."), members)?,
                Value::String(text) => self.arguments.push(format!("{prefix}{name}={text}")),
                Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => {
                    self.arguments.push(format!("{prefix}{name}={value}"))
                }
                Value::Array(facts) if name == "assume" && !prefix.ends_with('.') => {
                    for fact in facts {
                        let fact = fact.as_str().ok_or_else(|| WrongType(name.clone()))?;
                        self.assumptions.push(format!("{prefix}{fact}"));
                    }
                }
                Value::Array(_) | Value::Datetime(_) => return Err(WrongType(name.clone())),
            }
        }
        Ok(())
    }
}
