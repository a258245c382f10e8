//! Finds LLVM 22, for build scripts.

use std::path::{Path, PathBuf};
use std::{env, fmt, process::Command};

pub const PREFIX: &str = "LLVM_SYS_221_PREFIX";

pub fn ask(config: &Path, questions: &[&str]) -> Option<String> {
    let output = Command::new(config).args(questions).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().into())
}

/// Why LLVM 22 cannot be used.
pub enum Unusable {
    NoConfig(PathBuf),
    OtherVersion(PathBuf, String),
}

impl fmt::Display for Unusable {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoConfig(config) => write!(formatter, "{} cannot be run", config.display()),
            Self::OtherVersion(config, version) => write!(formatter, "{} is version {version}", config.display()),
        }
    }
}

/// llvm-sys could find and link LLVM too, but when it fails it does not say what to install.
pub fn find_config() -> Result<PathBuf, Unusable> {
    let candidates = match env::var_os(PREFIX) {
        Some(prefix) => vec![Path::new(&prefix).join("bin/llvm-config")],
        None => vec!["llvm-config-22".into(), "llvm-config".into()],
    };
    let mut why = Unusable::NoConfig(candidates[0].clone());
    for config in candidates {
        match ask(&config, &["--version"]) {
            Some(version) if version.starts_with("22.") => return Ok(config),
            Some(version) => why = Unusable::OtherVersion(config, version),
            None => {}
        }
    }
    Err(why)
}
