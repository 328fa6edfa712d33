//! `hearthbus serve`.

use std::fs::File;
use std::io::{Read, Write, stdout};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use hearthbus::{AccessKey, Endpoint, EndpointOptions, Namespace, Topology};
use tracing::Level;

use crate::log::Log;
use crate::setup::{Setup, apply};
use crate::signals::stop_signal;
use crate::{Result, without_secrets};

const MAX_KEYS_BYTES: u64 = 1 << 20;

#[derive(Args)]
pub struct Serve {
    /// A Config.json of either of Microsoft's emulators, whose entities are created or updated
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Keep the namespace in this directory, so that it survives a restart
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    #[command(flatten)]
    setup: Setup,
    /// The port for AMQP and the admin API, or 0 for a free one
    #[arg(long, value_name = "N", default_value_t = 5672)]
    port: u16,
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
    /// Print the decision log to stderr as it happens
    #[arg(long)]
    log: bool,
    /// Print how to connect as one line of JSON
    #[arg(long)]
    json: bool,
}

impl Serve {
    pub async fn run(self) -> Result<()> {
        let _log = Log::start(if self.log { Level::DEBUG } else { Level::WARN })?;
        // Before it says that it is ready, so that no signal finds it without a handler.
        let stopped = stop_signal()?;
        let options = self.endpoint_options()?;
        let namespace = self.open()?;
        let endpoint = Endpoint::amqp(&namespace, options.clone().port(self.port))?;
        let options =
            if self.kafka_create_topics { options.kafka_create_topics() } else { options };
        let kafka = self
            .kafka_port
            .map(|port| Endpoint::kafka(&namespace, options.port(port)))
            .transpose()?;
        let mut certificate =
            tempfile::Builder::new().prefix("hearthbus-ca-").suffix(".pem").tempfile()?;
        certificate.write_all(endpoint.ca_certificate().as_bytes())?;
        self.announce(&endpoint, kafka.as_ref(), certificate.path())
            .map_err(|cause| format!("cannot print how to connect: {cause}"))?;
        tokio::select! {
            () = stopped => {}
            () = failed(&namespace) => {}
        }
        drop((endpoint, kafka));
        // After a failed write, this gives its cause.
        Ok(namespace.close()?)
    }

    fn endpoint_options(&self) -> Result<EndpointOptions> {
        let options =
            self.host.iter().fold(EndpointOptions::new().ip(self.ip), EndpointOptions::host);
        let options =
            self.max_connections.into_iter().fold(options, EndpointOptions::max_connections);
        let Some(file) = &self.keys else { return Ok(options) };
        let keys = read_keys(file).map_err(|error| format!("{}: {error}", file.display()))?;
        Ok(keys.into_iter().fold(options, EndpointOptions::key))
    }

    fn open(&self) -> Result<Namespace> {
        let topology = self.config.as_deref().map(|file| self.setup.load(file)).transpose()?;
        let builder = self.setup.builder(topology.as_ref());
        // The traps are looked for only while some decisions are kept.
        let builder = if self.log { builder.decision_log(1) } else { builder };
        let namespace = self.data.iter().fold(builder, |own, data| own.directory(data)).build()?;
        if let Some((topology, file)) = topology.zip(self.config.as_ref()) {
            let topology = if namespace.list_hubs()?.is_empty() {
                topology
            } else {
                self.keeping_growth(topology, &namespace, file)?
            };
            apply(&namespace, &topology, file)?;
        }
        Ok(namespace)
    }

    /// A hub that has grown beyond the file's count since the last start stays so.
    fn keeping_growth(
        &self,
        mut topology: Topology,
        live: &Namespace,
        file: &Path,
    ) -> Result<Topology> {
        let written = self.setup.rehearse(&topology, file)?.0;
        for hub in live.list_hubs()? {
            let count = hub.partition_count();
            if written.get_hub(hub.name()).is_ok_and(|own| own.partition_count() < count) {
                topology =
                    topology.with_hub(hub.name(), move |options| options.partitions(count))?;
            }
        }
        Ok(topology)
    }

    /// What a server prints ends up in logs, so a real secret is left out.
    fn announce(
        &self,
        endpoint: &Endpoint,
        kafka: Option<&Endpoint>,
        certificate: &Path,
    ) -> Result<()> {
        let (whole, certificate) = (endpoint.connection_string(), certificate.to_string_lossy());
        let connection_string = if self.keys.is_some() { without_secrets(&whole) } else { whole };
        let (address, mut out) = (endpoint.address(), stdout().lock());
        if self.json {
            let mut all = serde_json::json!({"connection_string": connection_string, "port": address.port(), "ca_certificate": certificate});
            kafka.inspect(|own| all["kafka_bootstrap"] = own.host_and_port().into());
            return Ok(writeln!(out, "{all}")?);
        }
        writeln!(out, "hearthbus is listening on {address}")?;
        writeln!(out, "Connection string: {connection_string}")?;
        kafka
            .iter()
            .try_for_each(|own| writeln!(out, "Kafka bootstrap: {}", own.host_and_port()))?;
        Ok(writeln!(out, "CA certificate: {certificate}")?)
    }
}

/// Ends once the namespace has stopped because a write failed. A server that went on would hold its
/// port and serve nothing, and no supervisor would restart it.
async fn failed(namespace: &Namespace) {
    while namespace.list_hubs().is_ok() {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

fn read_keys(file: &Path) -> Result<Vec<AccessKey>> {
    let mut text = String::new();
    if File::open(file)?.take(MAX_KEYS_BYTES + 1).read_to_string(&mut text)? as u64 > MAX_KEYS_BYTES
    {
        return Err(format!("it is longer than {MAX_KEYS_BYTES} bytes").into());
    }
    let lines = (1..).zip(text.trim_start_matches('\u{FEFF}').lines().map(str::trim));
    let keys = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let keys =
        keys.map(|(number, line)| line.parse().map_err(|error| format!("line {number}: {error}")));
    let keys: Vec<AccessKey> = keys.collect::<std::result::Result<_, _>>()?;
    // An empty file must not open the server to everyone.
    if keys.is_empty() { Err("it has no key".into()) } else { Ok(keys) }
}
