//! The `hearthbus` program.
#![cfg(feature = "cli")]

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use hearthbus::routing::{Placement, fragment};
use serde_json::{Value, json};

const CONFIG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/Config.json");

fn start(arguments: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hearthbus"));
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

/// What it printed on stdout, or on stderr if it failed.
fn run_with(arguments: &[&str], input: &[u8]) -> Result<String, String> {
    let mut child = start(arguments);
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

fn run(arguments: &[&str]) -> Result<String, String> {
    run_with(arguments, b"")
}

#[track_caller]
fn fails(arguments: &[&str], text: &str) {
    let error = run(arguments).unwrap_err();
    assert!(error.contains(text), "{error}");
}

struct Server(Child, Value);

impl Server {
    fn start(arguments: &[&str]) -> Server {
        let mut child = start(&[&["serve", "--port", "0", "--json"], arguments].concat());
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Server(child, serde_json::from_str(&line).unwrap())
    }

    fn field(&self, name: &str) -> &str {
        self.1[name].as_str().unwrap()
    }

    #[cfg(unix)]
    fn stop(mut self, signal: &str) {
        let kill = format!("kill -s {signal} {}", self.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert!(self.0.wait().unwrap().success());
        assert!(!std::path::Path::new(self.field("ca_certificate")).exists());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn every_command_has_help() {
    for command in ["serve", "check", "route", "set-partitions", "status"] {
        assert!(
            run(&[command, "--help"]).unwrap().contains(&format!("Usage: hearthbus {command}"))
        );
    }
    fails(&["serve", "--tier", "gold"], "unrestricted");
}

#[test]
fn check_counts_a_file_and_applies_the_tiers_rules() {
    let counts: Value = serde_json::from_str(&run(&["check", CONFIG, "--json"]).unwrap()).unwrap();
    assert_eq!(
        counts,
        json!({"queues": 1, "topics": 1, "subscriptions": 2, "rules": 2, "hubs": 1, "consumer_groups": 1})
    );
    fails(&["check", CONFIG, "--tier", "basic"], "'Basic' Tier");
    fails(&["check", "missing.json"], "missing.json: cannot read it");
}

#[test]
fn route_prints_a_partition_for_each_line() {
    let keys = ["eu", "", " café ", "invoice-77"];
    let route = |name, more: &[&str]| {
        let input = format!("\u{FEFF}{}", keys.join("\r\n"));
        run_with(
            &[&["route", "--placement", name, "--partitions", "4"], more].concat(),
            input.as_bytes(),
        )
    };
    let lines =
        |place: &dyn Fn(&str) -> usize| keys.map(|key| format!("{}\n", place(key))).concat();
    assert_eq!(route("fragment", &[]).unwrap(), lines(&|key| fragment(key, 4)));
    let placements = [
        ("event-hubs", Placement::Service),
        ("event-hubs-buffered", Placement::BufferedProducer),
        ("kafka-java", Placement::KafkaJava),
        ("librdkafka", Placement::Librdkafka),
    ];
    for (name, placement) in placements {
        assert_eq!(route(name, &[]).unwrap(), lines(&|key| placement.partition(key, 4)));
    }
    assert!(route("event-hubs", &["--grow-to", "32"]).unwrap().ends_with("\n0 -> 2\n"));
    assert!(route("fragment", &["--grow-to", "3"]).unwrap_err().contains("only be added"));
    let binary = run_with(&["route", "--placement", "fragment", "--partitions", "4"], b"a\n\xFF\n");
    assert!(binary.unwrap_err().contains("line 2 is not UTF-8"));
}

#[test]
#[cfg(unix)]
fn a_server_grows_a_hub_stops_on_a_signal_and_keeps_its_data() {
    let folder = tempfile::tempdir().unwrap();
    let flags =
        ["--tier", "unrestricted", "--name", "shop", "--data", folder.path().to_str().unwrap()];
    let server = Server::start(&[&flags[..], &["--config", CONFIG]].concat());
    assert!(
        std::fs::read_to_string(server.field("ca_certificate"))
            .unwrap()
            .starts_with("-----BEGIN CERTIFICATE")
    );
    let grow = |count| {
        run(&[
            "set-partitions",
            "clicks",
            count,
            "--connection-string",
            server.field("connection_string"),
        ])
    };
    assert_eq!(grow("9").unwrap(), "clicks has 9 partitions\n");
    assert!(grow("8").unwrap_err().contains("can only rise"));
    fails(&[&["serve", "--port", "0"], &flags[..]].concat(), "has it open");
    server.stop("INT");

    Server::start(&[&flags[..], &["--config", CONFIG]].concat()).stop("TERM");
    let server = Server::start(&flags);
    let status =
        run(&["status", "--connection-string", server.field("connection_string")]).unwrap();
    let rows: Vec<String> =
        status.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(
        (rows.len(), &*rows[1], &*rows[5]),
        (6, "queue orders 0 0 0 -", "hub clicks 0 - - 9")
    );
    server.stop("TERM");
}

#[test]
fn keys_come_from_a_file_and_are_never_printed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    fails(&["serve", "--port", "0", "--keys", path], "it has no key");
    fails(&["serve", "--port", "0", "--ip", "0.0.0.0"], "add a key");
    std::fs::write(path, "# ours\nSharedAccessKeyName=root;SharedAccessKey=s3cret=\n").unwrap();
    let server = Server::start(&["--keys", path]);
    for misplaced in [&["status"][..], &["serve", "--keys"]] {
        let error = run(&[misplaced, &["SharedAccessKey=s3cret;a"]].concat()).unwrap_err();
        assert!(error.contains("SharedAccessKey=<secret>;a"), "{error}");
    }
    let printed = server.field("connection_string");
    fails(&["status", "--connection-string", printed], "401");
    run(&["status", "--connection-string", &printed.replace("<secret>", "s3cret=")]).unwrap();
}

#[test]
#[cfg(unix)]
fn a_log_that_nobody_reads_stalls_nothing() {
    let server = Server::start(&["--log"]);
    // Each is logged as a failure, and together they overfill the pipe.
    for _ in 0..2000 {
        let mut socket =
            std::net::TcpStream::connect(format!("127.0.0.1:{}", server.1["port"])).unwrap();
        socket
            .write_all(b"\0\r\n\r\n")
            .and_then(|()| std::io::copy(&mut socket, &mut std::io::sink()))
            .unwrap();
    }
    server.stop("TERM");
}
