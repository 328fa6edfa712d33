//! `hearthbus route`.

use std::io::{BufRead, BufReader, BufWriter, Read, Write, stdin, stdout};

use clap::{Args, ValueEnum, value_parser};
use hearthbus::routing::{self, Placement};

use crate::{Result, tell};

const MAX_KEY_BYTES: usize = 1 << 20;

#[derive(Args)]
pub struct Route {
    /// Who places the keys
    #[arg(long)]
    placement: Placer,
    /// How many partitions there are
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    partitions: u32,
    /// Show a key that would move among this many partitions as "2 -> 5"
    #[arg(long, value_name = "M")]
    grow_to: Option<u32>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Placer {
    /// A partitioned queue or topic of hearthbus
    Fragment,
    /// Event Hubs, for a send with a partition key
    EventHubs,
    /// The buffered producers of the .NET and JavaScript SDKs
    EventHubsBuffered,
    /// Kafka's Java client
    KafkaJava,
    /// librdkafka's default
    Librdkafka,
}

impl Placer {
    /// `None` if it takes only text, and the key is not.
    fn partition(self, key: &[u8], count: u32) -> Option<usize> {
        let (text, count) = (str::from_utf8(key).ok(), count as usize);
        Some(match self {
            Placer::Fragment => routing::fragment(text?, count),
            Placer::EventHubs => Placement::Service.partition(text?, count),
            Placer::EventHubsBuffered => Placement::BufferedProducer.partition(text?, count),
            Placer::KafkaJava => Placement::KafkaJava.partition(key, count),
            Placer::Librdkafka => Placement::Librdkafka.partition(key, count),
        })
    }
}

impl Route {
    pub fn run(self) -> Result<()> {
        let grown = self.grow_to.unwrap_or(self.partitions);
        if grown < self.partitions {
            return Err(
                "partitions can only be added, so --grow-to cannot be below --partitions".into()
            );
        }
        let (mut input, mut output) = (BufReader::new(stdin()), BufWriter::new(stdout().lock()));
        let (mut line, mut keys, mut moved) = (Vec::new(), 0, 0);
        while input.by_ref().take(MAX_KEY_BYTES as u64 + 8).read_until(b'\n', &mut line)? > 0 {
            keys += 1;
            let key = key_in(&line, keys == 1)?;
            let place = |count| {
                self.placement
                    .partition(key, count)
                    .ok_or_else(|| format!("line {keys} is not UTF-8"))
            };
            match (place(self.partitions)?, place(grown)?) {
                (from, to) if from == to => writeln!(output, "{from}")?,
                (from, to) => writeln!(output, "{from} -> {to}").map(|()| moved += 1)?,
            }
            // Someone who types a key expects its answer.
            if input.buffer().is_empty() {
                output.flush()?;
            }
            line.clear();
        }
        output.flush()?;
        self.grow_to.inspect(|_| tell(format_args!("{moved} of {keys} keys move")));
        Ok(())
    }
}

fn key_in(line: &[u8], is_first: bool) -> Result<&[u8]> {
    if is_first && matches!(line, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) {
        return Err("the input is in UTF-16; give it in UTF-8".into());
    }
    let line = line.strip_prefix("\u{FEFF}".as_bytes()).filter(|_| is_first).unwrap_or(line);
    let key = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
    if key.len() > MAX_KEY_BYTES {
        return Err(format!("a key is longer than {MAX_KEY_BYTES} bytes").into());
    }
    if key.contains(&b'\r') {
        return Err("a key has a carriage return in it; end lines with LF or CRLF".into());
    }
    Ok(key)
}
