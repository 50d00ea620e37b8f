//! A throwaway PostgreSQL server on a free loopback port, with TLS from its own authority.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::external::daemon::free_port;
use crate::support::database::Granted;

pub const PASSWORD: &str = "hunter2";

/// The server refuses to run as root, so root runs it as `nobody`.
pub const NOBODY: u32 = 65534;

pub struct Cluster {
    folder: TempDir,
    programs: PathBuf,
    pub port: u16,
}

impl Cluster {
    /// Starts a server and runs `setup` as its superuser, `postgres`.
    pub fn start(setup: &str) -> Self {
        let cluster = Self::empty();
        fs::write(cluster.folder().join("password"), PASSWORD).unwrap();
        cluster.run(
            cluster.programs.join("initdb"),
            "-D data -U postgres -E UTF8 --no-locale --no-sync --pwfile password \
             --auth-local trust --auth-host scram-sha-256"
                .split(' '),
        );
        cluster.certify("authority", "");
        cluster.certify("stranger", "");
        cluster.certify(
            "server",
            " -CA authority.crt -CAkey authority.key -addext basicConstraints=CA:FALSE \
             -addext subjectAltName=DNS:localhost",
        );
        let settings = format!(
            "port = {}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = '{}'\n\
             fsync = off\nshared_buffers = 16MB\ntimezone = UTC\n\
             ssl = on\nssl_cert_file = '../server.crt'\nssl_key_file = '../server.key'\n",
            cluster.port,
            cluster.folder().display(),
        );
        fs::write(cluster.folder().join("data/postgresql.conf"), settings).unwrap();
        cluster.control("start");
        cluster.sql(setup);
        cluster
    }

    /// Starts a streaming replica of this server.
    pub fn standby(&self) -> Self {
        let standby = Self::empty();
        let (host, port) = (self.folder().to_str().unwrap(), self.port.to_string());
        let arguments = [
            "-R", "-N", "-c", "fast", "-D", "data", "-U", "postgres", "-h", host, "-p", &port,
        ];
        standby.run(self.programs.join("pg_basebackup"), arguments);
        let settings = format!(
            "port = {}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = '{}'\n",
            standby.port,
            standby.folder().display(),
        );
        fs::write(standby.folder().join("data/postgresql.conf"), settings).unwrap();
        standby.control("start");
        standby
    }

    fn empty() -> Self {
        let cluster = Self {
            folder: TempDir::new().unwrap(),
            programs: programs(),
            port: free_port(),
        };
        if is_root() {
            std::os::unix::fs::chown(cluster.folder(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        cluster
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn url(&self, user: &str) -> String {
        format!(
            "postgres://{user}:{PASSWORD}@localhost:{}/postgres",
            self.port
        )
    }

    pub fn grant(&self, url: &str) -> Granted {
        Granted::open(url, self.folder()).unwrap()
    }

    /// Runs statements as the superuser, and returns what they print.
    pub fn sql(&self, statements: &str) -> String {
        let (host, port) = (self.folder().to_str().unwrap(), self.port.to_string());
        let arguments = [
            "-XqAt", "-h", host, "-p", &port, "-U", "postgres", "-c", statements,
        ];
        self.run(self.programs.join("psql"), arguments)
    }

    /// `start`, `stop` or `restart`.
    pub fn control(&self, action: &str) {
        self.run(
            self.programs.join("pg_ctl"),
            [action, "-D", "data", "-l", "log"],
        );
    }

    /// Restarts with a self-signed certificate that expires in `days`.
    pub fn sign_own_certificate(&self, days: i32) {
        let arguments =
            format!("x509 -in server.crt -signkey server.key -days {days} -out server.crt");
        self.run("openssl", arguments.split(' '));
        self.control("restart");
    }

    /// Restarts with a certificate that has no extensions, as PostgreSQL's manual makes them.
    pub fn sign_version_1_certificate(&self) {
        for arguments in [
            "req -new -key server.key -subj /CN=server -out server.csr",
            "x509 -req -in server.csr -CA authority.crt -CAkey authority.key -out server.crt",
        ] {
            self.run("openssl", arguments.split(' '));
        }
        self.control("restart");
    }

    fn certify(&self, name: &str, options: &str) {
        let arguments = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} \
             -keyout {name}.key -out {name}.crt{options}"
        );
        self.run("openssl", arguments.split(' '));
    }

    fn run<'a>(
        &self,
        program: impl AsRef<Path>,
        arguments: impl IntoIterator<Item = &'a str>,
    ) -> String {
        let output = self
            .command(program.as_ref())
            .args(arguments)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder());
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let mut stop = self.command(&self.programs.join("pg_ctl"));
        // It may have been stopped already.
        let _ = stop
            .args(["stop", "-D", "data", "-m", "immediate"])
            .output();
    }
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Debian keeps the server's programs off the PATH.
fn programs() -> PathBuf {
    let on_path = std::env::var_os("PATH").unwrap_or_default();
    let debian = fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten();
    std::env::split_paths(&on_path)
        .chain(debian.map(|version| version.path().join("bin")))
        .find(|folder| {
            ["initdb", "pg_ctl", "psql"]
                .iter()
                .all(|name| folder.join(name).exists())
        })
        .expect("PostgreSQL is not installed; run .ci/install-postgres")
}
