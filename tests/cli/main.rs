//! The `hearthbus` program.
#![cfg(feature = "cli")]

mod templates;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use hearthbus::routing::{Placement, fragment};
use serde_json::{Value, json};

/// Each kind of client, under the name that the program gives it.
const PLACEMENTS: [(&str, Placement); 4] = [
    ("event-hubs", Placement::Service),
    ("event-hubs-buffered", Placement::BufferedProducer),
    ("kafka-java", Placement::KafkaJava),
    ("librdkafka", Placement::Librdkafka),
];

const PATIENCE: Duration = Duration::from_secs(30);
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

struct Server {
    child: Child,
    /// The JSON that it printed once it was listening.
    greeting: Value,
}

impl Server {
    fn start(arguments: &[&str]) -> Server {
        Server::of(start(&[&["serve", "--port", "0", "--json"], arguments].concat()))
    }

    /// Runs a shell's commands first, in the process that then becomes the server.
    #[cfg(unix)]
    fn start_after(commands: &str, arguments: &[&str]) -> Server {
        let script = format!("{commands}; exec \"$0\" serve --port 0 --json \"$@\"");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_hearthbus")]).args(arguments);
        Server::of(shell.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    fn of(mut child: Child) -> Server {
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Server { child, greeting: serde_json::from_str(&line).unwrap() }
    }

    fn field(&self, name: &str) -> &str {
        self.greeting[name].as_str().unwrap()
    }

    #[cfg(unix)]
    fn signal(&self, signal: &str) {
        let kill = format!("kill -s {signal} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    fn connect(&self) -> TcpStream {
        let port = self.greeting["port"].as_u64().unwrap() as u16;
        let socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket
    }

    /// Creates a queue through the admin API, and tells whether that worked.
    fn create_queue(&self, name: &str, settings: &str) -> bool {
        let body = format!(
            "<entry><content><QueueDescription>{settings}</QueueDescription></content></entry>"
        );
        let head = "Host: localhost\r\nAuthorization: any\r\nConnection: close";
        let request = format!(
            "PUT /{name} HTTP/1.1\r\n{head}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let mut socket = self.connect();
        let mut answer = String::new();
        // A server that refuses the connection, or has died, gives no answer.
        let _ = socket.write_all(request.as_bytes());
        let _ = socket.read_to_string(&mut answer);
        answer.starts_with("HTTP/1.1 201")
    }

    /// All that it wrote to stderr, once it has ended.
    fn log(&mut self) -> String {
        std::io::read_to_string(self.child.stderr.take().unwrap()).unwrap()
    }

    #[cfg(unix)]
    fn stop(mut self, signal: &str) {
        self.signal(signal);
        assert!(self.child.wait().unwrap().success());
        assert!(!std::path::Path::new(self.field("ca_certificate")).exists());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn every_command_has_help() {
    for command in ["serve", "check", "route", "set-partitions", "status", "backup"] {
        assert!(
            run(&[command, "--help"]).unwrap().contains(&format!("Usage: hearthbus {command}"))
        );
    }
    fails(&["serve", "--tier", "gold"], "unrestricted");
}

#[test]
fn check_counts_a_file() {
    let counts: Value = serde_json::from_str(&run(&["check", CONFIG, "--json"]).unwrap()).unwrap();
    assert_eq!(
        counts,
        json!({"queues": 1, "topics": 1, "subscriptions": 2, "rules": 2, "hubs": 1, "consumer_groups": 1})
    );
}

#[test]
fn check_applies_the_tiers_rules() {
    fails(&["check", CONFIG, "--tier", "basic"], "'Basic' Tier");
}

#[test]
fn check_names_a_file_that_it_cannot_read() {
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
    for (name, placement) in PLACEMENTS {
        assert_eq!(route(name, &[]).unwrap(), lines(&|key| placement.partition(key, 4)));
    }
    assert!(route("event-hubs", &["--grow-to", "32"]).unwrap().ends_with("\n0 -> 2\n"));
    assert!(route("fragment", &["--grow-to", "3"]).unwrap_err().contains("only be added"));
    let binary = run_with(&["route", "--placement", "fragment", "--partitions", "4"], b"a\n\xFF\n");
    assert!(binary.unwrap_err().contains("line 2 is not UTF-8"));
}

/// Starts a server with the sample's entities, whose hub "clicks" has two partitions.
fn start_with_sample(flags: &[&str]) -> Server {
    Server::start(&[flags, &["--config", CONFIG]].concat())
}

fn grow_clicks(server: &Server, count: &str) -> Result<String, String> {
    run(&[
        "set-partitions",
        "clicks",
        count,
        "--connection-string",
        server.field("connection_string"),
    ])
}

fn keeping_data_in(folder: &tempfile::TempDir) -> [&str; 6] {
    ["--tier", "unrestricted", "--name", "shop", "--data", folder.path().to_str().unwrap()]
}

#[test]
fn a_server_writes_its_certificate_to_a_file() {
    let server = Server::start(&[]);
    let certificate = std::fs::read_to_string(server.field("ca_certificate")).unwrap();
    assert!(certificate.starts_with("-----BEGIN CERTIFICATE"));
}

#[test]
fn set_partitions_grows_a_hub() {
    let server = start_with_sample(&["--tier", "unrestricted"]);
    assert_eq!(grow_clicks(&server, "9").unwrap(), "clicks has 9 partitions\n");
    assert!(grow_clicks(&server, "8").unwrap_err().contains("can only rise"));
}

#[test]
fn a_directory_has_one_server_at_a_time() {
    let folder = tempfile::tempdir().unwrap();
    let flags = keeping_data_in(&folder);
    let _first = start_with_sample(&flags);
    fails(&[&["serve", "--port", "0"], &flags[..]].concat(), "has it open");
}

#[test]
#[cfg(unix)]
fn a_server_stops_in_good_order_on_a_signal() {
    for signal in ["INT", "TERM"] {
        Server::start(&[]).stop(signal);
    }
}

#[test]
#[cfg(unix)]
fn a_server_keeps_its_data_across_restarts() {
    let folder = tempfile::tempdir().unwrap();
    let flags = keeping_data_in(&folder);
    let server = start_with_sample(&flags);
    grow_clicks(&server, "9").unwrap();
    server.stop("INT");

    start_with_sample(&flags).stop("TERM");
    let server = Server::start(&flags);
    let status =
        run(&["status", "--connection-string", server.field("connection_string")]).unwrap();
    let rows: Vec<String> =
        status.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(
        (rows.len(), &*rows[1], &*rows[5]),
        (6, "queue orders 0 0 0 16", "hub clicks 0 - - 9")
    );
    server.stop("TERM");
}

/// Serves with the key "root" from a file. Its secret is "s3cret=".
fn start_with_a_key_file() -> Server {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    std::fs::write(path, "# ours\nSharedAccessKeyName=root;SharedAccessKey=s3cret=\n").unwrap();
    Server::start(&["--keys", path])
}

#[test]
fn a_key_file_needs_a_key() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    fails(&["serve", "--port", "0", "--keys", path], "it has no key");
}

#[test]
fn an_address_beyond_loopback_needs_a_key() {
    fails(&["serve", "--port", "0", "--ip", "0.0.0.0"], "add a key");
}

#[test]
fn keys_come_from_a_file() {
    let server = start_with_a_key_file();
    let printed = server.field("connection_string");
    run(&["status", "--connection-string", &printed.replace("<secret>", "s3cret=")]).unwrap();
}

#[test]
fn a_server_never_prints_its_key() {
    let server = start_with_a_key_file();
    let printed = server.field("connection_string");
    fails(&["status", "--connection-string", printed], "401");
}

#[test]
fn a_misplaced_key_is_never_printed() {
    for misplaced in [&["status"][..], &["serve", "--keys"]] {
        let error = run(&[misplaced, &["SharedAccessKey=s3cret;a"]].concat()).unwrap_err();
        assert!(error.contains("SharedAccessKey=<secret>;a"), "{error}");
    }
}

#[test]
#[cfg(unix)]
fn a_log_that_nobody_reads_stalls_nothing() {
    let server = Server::start(&["--log"]);
    // Each is logged as a failure, and together they overfill the pipe.
    for _ in 0..2000 {
        let mut socket = server.connect();
        socket.write_all(b"\0\r\n\r\n").unwrap();
        std::io::copy(&mut socket, &mut std::io::sink()).unwrap();
    }
    server.stop("TERM");
}

#[test]
#[cfg(unix)]
fn a_server_whose_write_fails_exits_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let flags = ["--tier", "unrestricted", "--data", folder.path().to_str().unwrap()];
    Server::start(&flags).stop("TERM");
    // The table may hardly grow, and passing the limit is an error and not a signal.
    let blocks = folder.path().join("hearthbus.redb").metadata().unwrap().len() / 512 + 2048;
    let mut server = Server::start_after(&format!("trap '' XFSZ; ulimit -f {blocks}"), &flags);
    let padding = format!("<UserMetadata>{}</UserMetadata>", "€".repeat(1000));
    assert!((0..5000).any(|count| !server.create_queue(&format!("q{count}"), &padding)));

    let deadline = Instant::now() + PATIENCE;
    while server.child.try_wait().unwrap().is_none() {
        assert!(Instant::now() < deadline, "it is still running");
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(!server.child.wait().unwrap().success());
    let log = server.log();
    assert!(log.contains("error: Storage") && log.contains("File too large"), "{log}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_hangup_stops_a_server_in_good_order_unless_it_is_ignored() {
    let under_nohup = Server::start_after("trap '' HUP", &[]);
    under_nohup.signal("HUP");
    assert!(under_nohup.create_queue("q", ""));
    // This test itself may be running under nohup, which its servers would inherit.
    let mut command = Command::new("env");
    command.args(["--default-signal=HUP", env!("CARGO_BIN_EXE_hearthbus")]);
    command.args(["serve", "--port", "0", "--json"]).stdout(Stdio::piped());
    Server::of(command.spawn().unwrap()).stop("HUP");
    assert!(under_nohup.create_queue("later", ""));
}

#[test]
fn a_flag_sets_the_limit_on_connections() {
    let server = Server::start(&["--max-connections", "1"]);
    let _first = server.connect();
    assert!(!server.create_queue("q", ""));
}

#[test]
fn status_shows_a_partitioned_queues_partitions() {
    let server = Server::start(&[]);
    assert!(server.create_queue("q", "<EnablePartitioning>true</EnablePartitioning>"));
    let status = run(&["status", "--connection-string", server.field("connection_string")]);
    assert!(status.as_ref().unwrap().ends_with(" 16\n"), "{status:?}");
}

#[test]
#[cfg(unix)]
fn a_client_that_hangs_up_is_not_logged_as_a_failure() {
    let mut server = Server::start(&["--log"]);
    let mut client = server.connect();
    client.write_all(b"AMQP\0\x01\0\0").unwrap();
    // Closing with the answer unread resets the connection.
    client.peek(&mut [0]).unwrap();
    drop(client);
    assert!(server.create_queue("q", ""));
    server.signal("TERM");
    assert_eq!(server.log(), "");
}

#[test]
fn a_backup_of_a_running_server_can_be_served() {
    let [data, backups] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let [data_path, backups_path] = [&data, &backups].map(|it| it.path().to_str().unwrap());
    let server = Server::start(&["--data", data_path, "--backups", backups_path]);
    assert!(server.create_queue("before", ""));
    let copy = run(&["backup", "--connection-string", server.field("connection_string")]).unwrap();
    assert!(copy.starts_with(backups_path), "{copy}");
    assert!(server.create_queue("after", ""));

    let restored = Server::start(&["--data", copy.trim_end()]);
    let status = run(&["status", "--connection-string", restored.field("connection_string")]);
    let status = status.unwrap();
    assert!(status.contains("before") && !status.contains("after"), "{status}");
}

#[test]
fn a_backup_needs_a_directory_for_backups() {
    let server = Server::start(&[]);
    fails(&["backup", "--connection-string", server.field("connection_string")], "--backups");
    fails(&["serve", "--backups", "copies"], "--data");
}

#[test]
fn a_backup_needs_the_right_to_manage_the_whole_namespace() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name).to_str().unwrap().to_owned();
    let keys = [
        "SharedAccessKeyName=reader;SharedAccessKey=a;Rights=Listen",
        "SharedAccessKeyName=owner;SharedAccessKey=b;EntityPath=q",
    ];
    std::fs::write(path("keys"), keys.join("\n")).unwrap();
    let flags = ["--data", &path("data"), "--backups", &path("copies"), "--keys", &path("keys")];
    let server = Server::start(&flags);
    for key in keys {
        let connection_string =
            format!("Endpoint=sb://127.0.0.1:{};{key}", server.greeting["port"]);
        fails(&["backup", "--connection-string", &connection_string], "401");
    }
    assert!(!folder.path().join("copies").exists());
}

#[test]
fn a_memory_budget_reaches_the_namespace() {
    let folder = tempfile::tempdir().unwrap();
    let data = folder.path().to_str().unwrap();
    fails(&["serve", "--data", data, "--memory-budget", "0"], "the memory budget");
    fails(&["serve", "--memory-budget", "8"], "--data");
}

/// Runs a command that talks to a server.
fn ask(server: &Server, arguments: &[&str], input: &[u8]) -> Result<String, String> {
    let connection = ["--connection-string", server.field("connection_string")];
    run_with(&[arguments, &connection].concat(), input)
}

impl Server {
    fn http(&self, line: &str, body: &str) -> String {
        let mut socket = self.connect();
        let head = "Host: localhost\r\nAuthorization: any\r\nConnection: close";
        write!(socket, "{line} HTTP/1.1\r\n{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len())
            .unwrap();
        std::io::read_to_string(socket).unwrap()
    }
}

#[test]
fn messages_are_handled_from_the_command_line() {
    let server = Server::start(&["--clock", "manual"]);
    assert!(server.create_queue("eu/q", "<MaxDeliveryCount>1</MaxDeliveryCount>"));
    let say = |arguments: &[&str]| ask(&server, arguments, b"\xff\0").unwrap();
    let sent = say(&[
        "send",
        "eu/q",
        "a\u{1b}[2J",
        "--id",
        "a&b",
        "--property",
        "size=2",
        "--property",
        "version=1.10",
    ]);
    assert_eq!(sent, "sent, with the sequence number 1\n");
    say(&["send", "eu/q", "--id", "binary"]);
    assert_eq!(
        say(&["peek", "eu/q"]),
        "1  waiting  id=\"a&b\"  \"a\\u{1b}[2J\"\n2  waiting  id=\"binary\"  (2 bytes)\n"
    );
    let found: Value = say(&["peek", "eu/q", "--id", "a&b", "--json"]).parse().unwrap();
    assert_eq!(
        (&found["properties"][0]["type"], &found["properties"][1]["value"]),
        (&json!("integer"), &json!("1.10"))
    );

    server.http("POST /eu/q/messages/head", "");
    server.http("POST /$control/clock/advance", r#"{"seconds": 60}"#);
    assert!(say(&["peek", "eu/q", "--state", "dead_letter"]).starts_with("1  dead_letter"));
    assert_eq!(say(&["resubmit", "eu/q"]), "resubmitted 1\n");
    let status: Value = say(&["status", "--json"]).parse().unwrap();
    assert_eq!(status["entities"][0]["counts"]["active"], 2);
    assert_eq!(say(&["purge", "eu/q"]), "deleted 2, and left 0\n");
    assert!(ask(&server, &["peek", "missing"], b"").unwrap_err().contains("404"));
}

#[test]
fn a_peek_goes_through_a_hubs_partitions() {
    let server = start_with_sample(&[]);
    for key in ["a", "b", "c", "d", "e"] {
        ask(&server, &["send", "clicks", key, "--key", key], b"").unwrap();
    }
    let count = |flags: &[&str]| {
        ask(&server, &[&["peek", "clicks"], flags].concat(), b"").unwrap().lines().count()
    };
    assert_eq!((count(&[]), count(&["--max", "4"])), (5, 4));
}

#[test]
fn a_server_answers_on_each_of_its_ports() {
    let mut server = Server::start(&["--port", "0"]);
    let explorer = format!("http://127.0.0.1:{}/$explorer/", server.greeting["port"]);
    assert_eq!(server.field("explorer"), explorer);
    assert!(server.create_queue("q", ""));
    assert_ne!(server.greeting["ports"][1], server.greeting["port"]);
    server.greeting["port"] = server.greeting["ports"][1].clone();
    assert!(server.http("GET /$control/entities", "").contains(r#""path":"q""#));
}

#[test]
fn a_server_on_disk_is_staged_only_with_a_flag() {
    let folder = tempfile::tempdir().unwrap();
    let data = ["--data", folder.path().to_str().unwrap()];
    let reset =
        |flags: &[&str]| Server::start(&[&data, flags].concat()).http("POST /$control/reset", "");
    assert!(reset(&[]).starts_with("HTTP/1.1 403"));
    assert!(reset(&["--test-controls"]).starts_with("HTTP/1.1 200"));
    fails(&[&["serve", "--port", "0", "--clock", "manual"][..], &data].concat(), "--test-controls");
}

#[test]
fn a_server_keeps_a_log_unless_it_is_told_not_to() {
    let warnings = |flags| Server::start(flags).http("GET /$control/warnings", "");
    assert!(warnings(&[]).starts_with("HTTP/1.1 200"));
    assert!(warnings(&["--decisions", "0"]).contains("log is off"));
}
