use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::{Server, Stdio};

/// The accounts that [`accounts`] configures, with their roles.
pub const TOKENS: [(&str, &str); 3] = [("ada", "staff"), ("bob", "staff"), ("eve", "guest")];

/// A temporary folder with a `plugins.toml` and an empty `data/`.
pub struct Project {
    folder: TempDir,
}

#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// An entry for the fixture, serving `ID://…` with `data/` as `/data`. `extra` is more of its keys.
pub fn fixture(id: &str, extra: &str) -> String {
    format!(
        "[plugins.{id}]\nenabled = true\ncomponent = {:?}\nallow.dirs = {{ \"/data\" = \"data\" }}\n\
         configuration.scheme = {id:?}\n{extra}\n",
        Project::prebuilt("fixture")
    )
}

pub fn accounts() -> String {
    let entry = |(name, role)| {
        format!(
            "[accounts.{name}]\ntoken = {:?}\nroles = [{role:?}]\n",
            token(name)
        )
    };
    TOKENS.map(entry).concat()
}

pub fn token(name: &str) -> String {
    format!("the-secret-token-of-{name}")
}

impl Project {
    pub fn new(config: &str) -> Self {
        let project = Self::empty();
        project.write("plugins.toml", config);
        fs::create_dir(project.path("data")).unwrap();
        project
    }

    pub fn empty() -> Self {
        // A space and an accent, as in people's own paths.
        let folder = tempfile::Builder::new()
            .prefix("purvey é ")
            .tempdir()
            .unwrap();
        Self { folder }
    }

    pub fn prebuilt(name: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("prebuilt/{name}.wasm"))
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(relative)
    }

    /// Writes in place, creating folders as needed.
    pub fn write(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Writes by renaming, as editors do.
    pub fn replace(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        self.write("replacement.tmp", contents);
        fs::rename(self.path("replacement.tmp"), self.path(relative)).unwrap();
    }

    /// So many files beneath `folder` that the host no longer checks each of them every time.
    pub fn write_many(&self, folder: &str) {
        for number in 0..2100 {
            self.write(format!("{folder}/{}/{number}.txt", number / 100), "filler");
        }
    }

    pub fn read(&self, relative: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// The binary, in this folder, with a compile cache that all tests share.
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_for(env!("CARGO_BIN_EXE_purvey"), arguments)
    }

    pub fn command_for(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.folder.path());
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command
            .env_remove("PURVEY_LOG")
            .env_remove("RUST_BACKTRACE");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    /// `purvey serve --http` on a free loopback port.
    pub async fn serve(&self) -> Server {
        Server::start(self.command(&["serve", "--http", "127.0.0.1:0"])).await
    }

    /// `purvey serve` on stdio, with further `arguments`.
    pub fn stdio(&self, arguments: &[&str]) -> Stdio {
        Stdio::start(self.command(&[&["serve"], arguments].concat()))
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Its stdout, if it succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Its stdout and stderr, if it failed with `code`.
    #[track_caller]
    pub fn failure(self, code: i32) -> String {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self.stdout + &self.stderr
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.success()).unwrap()
    }
}
