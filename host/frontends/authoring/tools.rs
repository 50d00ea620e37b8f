//! Runs compilers, and installs those that a language's package manager offers.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

pub const CARGO: Program = Program {
    name: "cargo",
    variable: "CARGO",
    remedy: "install Rust: curl --proto '=https' -sSf https://sh.rustup.rs | sh",
};
pub const PYTHON: Program = Program {
    name: "python3",
    variable: "PYTHON",
    remedy: "install Python 3.11 or later with pip: `apt install python3-pip` or `brew install python`",
};
pub const NODE: Program = Program {
    name: "node",
    variable: "NODE",
    remedy: "install Node.js 26 or later: `brew install node`, or from https://nodejs.org/en/download",
};
pub const NPM: Program = Program {
    name: "npm",
    variable: "NPM",
    ..NODE
};
pub const GO: Program = Program {
    name: "go",
    variable: "GO",
    remedy: "install Go 1.25 or later: `brew install go`, `snap install go --classic`, or from https://go.dev/dl",
};

/// Something that the author must have installed.
pub struct Program {
    name: &'static str,
    /// The environment variable that names another executable.
    variable: &'static str,
    remedy: &'static str,
}

impl Program {
    pub fn command(&self) -> Command {
        Command::new(env::var_os(self.variable).unwrap_or_else(|| self.name.into()))
    }

    /// Fails with the remedy unless the program accepts `arguments`, which test it for `feature`.
    pub fn require(&self, feature: &str, arguments: &[&str]) -> Result<()> {
        let outcome = self.command().args(arguments).output();
        ensure!(
            outcome.is_ok_and(|output| output.status.success()),
            "this needs {feature}; {}",
            self.remedy
        );
        Ok(())
    }

    /// Runs a command to its end, and returns its standard output if the caller piped that.
    pub fn output(&self, step: &str, command: &mut Command) -> Result<Vec<u8>> {
        let program = Path::new(command.get_program()).display().to_string();
        let child = match command.stdin(Stdio::null()).spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!(
                    "{step} needs {program}, which was not found; {}",
                    self.remedy
                )
            }
            spawned => spawned.with_context(|| format!("cannot run {program}"))?,
        };
        let output = child.wait_with_output()?;
        ensure!(output.status.success(), "{step} failed");
        Ok(output.stdout)
    }

    /// Runs a command, with all that it prints on standard error.
    pub fn run(&self, step: &str, command: &mut Command) -> Result<()> {
        self.output(step, command.stdout(io::stderr())).map(drop)
    }
}

/// A folder of installed tools, each in a subfolder named for its version.
pub struct Tools {
    folder: PathBuf,
}

impl Tools {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Installs `arguments` with pip, once for each `key`, and returns the folder to import from.
    pub fn pip(&self, key: &str, arguments: &[impl AsRef<OsStr>]) -> Result<PathBuf> {
        self.install(key, &PYTHON, |target| {
            PYTHON.require("Python with pip", &["-c", "import pip"])?;
            let mut pip = PYTHON.command();
            pip.args(["-m", "pip", "install", "--quiet", "--no-compile"])
                .args(["--disable-pip-version-check", "--only-binary=:all:"])
                .env("PIP_ROOT_USER_ACTION", "ignore")
                .args(arguments)
                .arg("--target")
                .arg(target);
            Ok(pip)
        })
    }

    /// Installs `packages` with npm, and returns the folder that holds their `node_modules`.
    pub fn npm(&self, key: &str, packages: &[&str]) -> Result<PathBuf> {
        self.install(key, &NPM, |target| {
            let mut npm = NPM.command();
            npm.args(["install", "--no-audit", "--no-fund", "--ignore-scripts"])
                .args(["--prefer-offline", "--loglevel=error"])
                .args(packages)
                .arg("--prefix")
                .arg(target);
            Ok(npm)
        })
    }

    /// An interrupted installation leaves nothing that a later build could take for a whole one.
    fn install(
        &self,
        key: &str,
        installer: &Program,
        command: impl FnOnce(&Path) -> Result<Command>,
    ) -> Result<PathBuf> {
        let target = self.folder.join(key);
        if target.is_dir() {
            return Ok(target);
        }
        eprintln!("Installing {}", target.display());
        fs::create_dir_all(&self.folder)
            .with_context(|| format!("cannot create {}", self.folder.display()))?;
        let staging = tempfile::tempdir_in(&self.folder)?;
        installer.run(&format!("installing {key}"), &mut command(staging.path())?)?;
        // Another build that shares the folder may have finished first.
        match fs::rename(&staging, &target) {
            Err(error) if !target.is_dir() => Err(error.into()),
            _ => Ok(target),
        }
    }
}
