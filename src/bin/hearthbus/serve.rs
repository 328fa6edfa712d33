//! `hearthbus serve`.

use std::io::{Write, stdout};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueEnum};
use hearthbus::{Clock, Endpoint, EndpointOptions, Namespace, Topology};
use tracing::Level;

use crate::keys::read_keys;
use crate::log::Logger;
use crate::output::without_secrets;
use crate::setup::{Setup, apply};
use crate::signals::stop_signal;
use crate::tls::TlsFiles;
use crate::{DEFAULT_PORT, Result};

/// How often the server asks whether its namespace still works.
const HEALTH_CHECK_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Args)]
pub struct Serve {
    /// An emulator's Config.json or a Resource Manager template, whose entities are created or updated
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Keep the namespace in this directory, so that it survives a restart
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The memory for bodies and events. The rest are read from --data when needed [default: 64]
    #[arg(long, value_name = "MEGABYTES", requires = "data")]
    memory_budget: Option<u64>,
    /// Let the backup command put copies of --data in this directory
    #[arg(long, value_name = "DIR", requires = "data")]
    backups: Option<PathBuf>,
    #[command(flatten)]
    setup: Setup,
    /// The port for AMQP and HTTP, or 0 for a free one. Repeat it to listen on several
    #[arg(long = "port", value_name = "N", default_values_t = [DEFAULT_PORT])]
    ports: Vec<u16>,
    /// Also serve Kafka's clients, on this port, or 0 for a free one
    #[arg(long, value_name = "N")]
    kafka_port: Option<u16>,
    /// Create a missing topic when a Kafka client asks for it
    #[arg(long, requires = "kafka_port")]
    kafka_create_topics: bool,
    /// The address to listen on. Any but a loopback address needs --keys
    #[arg(long, default_value = "127.0.0.1")]
    ip: IpAddr,
    /// The name by which clients reach the server, if that is not its address
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// Let in only the keys of this file, one a line:
    /// SharedAccessKeyName=n;SharedAccessKey=s[;Rights=Send,Listen,Manage][;EntityPath=q]
    #[arg(long, value_name = "FILE")]
    keys: Option<PathBuf>,
    /// The connections that each port takes at once [default: 5000]
    #[arg(long, value_name = "N")]
    max_connections: Option<usize>,
    #[command(flatten)]
    tls: TlsFiles,
    /// A manual clock starts in 2030, and moves only when the control API advances it
    #[arg(long, value_name = "KIND", default_value = "system")]
    clock: ClockName,
    /// Let the control API move the clock, inject faults and reset, even with --data
    #[arg(long)]
    test_controls: bool,
    /// How many decisions the log keeps. With 0 the server is faster, and gives no warnings
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    decisions: usize,
    /// Print the decision log to stderr as it happens
    #[arg(long)]
    log: bool,
    /// Print how to connect as one line of JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ClockName {
    System,
    Manual,
}

impl Serve {
    pub async fn run(self) -> Result<()> {
        let _logger = Logger::start(if self.log { Level::DEBUG } else { Level::WARN })?;
        // The handlers go in before the server says that it is ready, so that no signal finds it
        // without one.
        let stop_requested = stop_signal()?;
        let options = self.endpoint_options()?;
        let namespace = self.open_namespace()?;
        let start = |port: &u16| Endpoint::amqp(&namespace, options.clone().port(*port));
        let amqp: Vec<Endpoint> = self.ports.iter().map(start).collect::<hearthbus::Result<_>>()?;
        let kafka = self.start_kafka(&namespace, options)?;
        let certificate = self.tls.publish(&amqp[0])?;
        self.announce(&amqp, kafka.as_ref(), certificate.path())
            .map_err(|cause| format!("cannot print how to connect: {cause}"))?;
        tokio::select! {
            () = stop_requested => {}
            () = until_failed(&namespace) => {}
        }
        drop(amqp);
        drop(kafka);
        // After a failed write, closing gives its cause.
        namespace.close()?;
        Ok(())
    }

    /// The options that both endpoints share.
    fn endpoint_options(&self) -> Result<EndpointOptions> {
        let mut options = self.tls.apply(EndpointOptions::new().ip(self.ip).control_api())?;
        if self.test_controls {
            options = options.test_controls();
        }
        if let Some(host) = &self.host {
            options = options.host(host);
        }
        if let Some(max_connections) = self.max_connections {
            options = options.max_connections(max_connections);
        }
        if let Some(directory) = &self.backups {
            // Whoever asks for a backup is told its path, and may be working elsewhere.
            options = options.backups(std::path::absolute(directory)?);
        }
        if let Some(file) = &self.keys {
            let keys = read_keys(file).map_err(|error| format!("{}: {error}", file.display()))?;
            for key in keys {
                options = options.key(key);
            }
        }
        Ok(options)
    }

    /// Starts the Kafka endpoint, if it was asked for.
    fn start_kafka(
        &self,
        namespace: &Namespace,
        mut options: EndpointOptions,
    ) -> Result<Option<Endpoint>> {
        let Some(port) = self.kafka_port else { return Ok(None) };
        if self.kafka_create_topics {
            options = options.kafka_create_topics();
        }
        Ok(Some(Endpoint::kafka(namespace, options.port(port))?))
    }

    fn open_namespace(&self) -> Result<Namespace> {
        let Some(file) = &self.config else {
            if self.setup.has_parameters() {
                return Err("parameters need a template; give one with --config".into());
            }
            return self.build_namespace(None);
        };
        let topology = self.setup.load(file)?;
        let namespace = self.build_namespace(Some(&topology))?;
        let topology = self.keeping_growth(topology, &namespace, file)?;
        apply(&namespace, &topology, file)?;
        Ok(namespace)
    }

    fn build_namespace(&self, topology: Option<&Topology>) -> Result<Namespace> {
        let mut builder = self.setup.builder(topology);
        // The traps are looked for only while some decisions are kept.
        builder = builder.decision_log(self.decisions.max(self.log.into()));
        if self.clock == ClockName::Manual {
            if self.data.is_some() && !self.test_controls {
                return Err(
                    "with --data, a manual clock needs --test-controls, or nothing could move it"
                        .into(),
                );
            }
            builder = builder.clock(Clock::manual());
        }
        if let Some(directory) = &self.data {
            builder = builder.directory(directory);
        }
        if let Some(megabytes) = self.memory_budget {
            builder = builder.memory_budget_in_megabytes(megabytes);
        }
        Ok(builder.build()?)
    }

    /// Changes the topology so that a hub which has grown beyond the file's count since the last
    /// start stays so.
    fn keeping_growth(
        &self,
        mut topology: Topology,
        live: &Namespace,
        file: &Path,
    ) -> Result<Topology> {
        let live_hubs = live.list_hubs()?;
        if live_hubs.is_empty() {
            return Ok(topology);
        }
        let as_written = self.setup.rehearse(&topology, file)?.namespace;
        for hub in live_hubs {
            // A hub that the file does not name is left alone anyway.
            let Ok(written_hub) = as_written.get_hub(hub.name()) else { continue };
            let count = hub.partition_count();
            if written_hub.partition_count() < count {
                topology =
                    topology.with_hub(hub.name(), move |options| options.partitions(count))?;
            }
        }
        Ok(topology)
    }

    /// Prints how to connect.
    fn announce(
        &self,
        endpoints: &[Endpoint],
        kafka: Option<&Endpoint>,
        certificate: &Path,
    ) -> Result<()> {
        let amqp = &endpoints[0];
        let ports: Vec<u16> = endpoints.iter().map(|endpoint| endpoint.address().port()).collect();
        let explorer = format!("http://{}/$explorer/", amqp.host_and_port());
        let mut connection_string = amqp.connection_string();
        // What a server prints ends up in logs, so a real secret is left out.
        if self.keys.is_some() {
            connection_string = without_secrets(&connection_string);
        }
        let certificate = certificate.to_string_lossy();
        let mut out = stdout().lock();
        if self.json {
            let mut json = serde_json::json!({
                "connection_string": connection_string,
                "port": ports[0],
                "ports": ports,
                "explorer": explorer,
                "ca_certificate": certificate,
            });
            if let Some(kafka) = kafka {
                json["kafka_bootstrap"] = kafka.host_and_port().into();
            }
            writeln!(out, "{json}")?;
        } else {
            let addresses: Vec<String> =
                endpoints.iter().map(|endpoint| endpoint.address().to_string()).collect();
            writeln!(out, "hearthbus is listening on {}", addresses.join(", "))?;
            writeln!(out, "Connection string: {connection_string}")?;
            if let Some(kafka) = kafka {
                writeln!(out, "Kafka bootstrap: {}", kafka.host_and_port())?;
            }
            writeln!(out, "CA certificate: {certificate}")?;
            writeln!(out, "Explorer: {explorer}")?;
        }
        Ok(())
    }
}

/// Ends once the namespace has stopped because a write failed. A server that went on would hold its
/// port and serve nothing, and no supervisor would restart it.
async fn until_failed(namespace: &Namespace) {
    while namespace.list_hubs().is_ok() {
        tokio::time::sleep(HEALTH_CHECK_INTERVAL).await;
    }
}
