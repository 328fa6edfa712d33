//! `hearthbus route`.

use std::io::{BufRead, BufReader, BufWriter, Read, Write, stdin, stdout};

use clap::{Args, ValueEnum, value_parser};
use hearthbus::routing::{self, Placement};

use crate::output::tell;
use crate::{BYTE_ORDER_MARK, Result};

const MAX_KEY_BYTES: usize = 1 << 20;
/// Beside its key, a line may hold a byte order mark and its ending. The rest of the margin lets a
/// key that is too long be seen as such, and not be cut in two.
const MAX_LINE_BYTES: u64 = MAX_KEY_BYTES as u64 + 8;
const UTF16_BYTE_ORDER_MARKS: [&[u8]; 2] = [&[0xFF, 0xFE], &[0xFE, 0xFF]];

#[derive(Args)]
pub struct RouteKeys {
    /// Who places the keys
    #[arg(long)]
    placement: PlacementName,
    /// How many partitions there are
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    partitions: u32,
    /// Show a key that would move among this many partitions as "2 -> 5"
    #[arg(long, value_name = "M")]
    grow_to: Option<u32>,
}

#[derive(Clone, Copy, ValueEnum)]
enum PlacementName {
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

impl PlacementName {
    /// Returns `None` if this placement takes only text, and the key is not UTF-8.
    fn partition(self, key: &[u8], count: u32) -> Option<usize> {
        let text = str::from_utf8(key).ok();
        let count = count as usize;
        Some(match self {
            PlacementName::Fragment => routing::fragment(text?, count),
            PlacementName::EventHubs => Placement::Service.partition(text?, count),
            PlacementName::EventHubsBuffered => Placement::BufferedProducer.partition(text?, count),
            PlacementName::KafkaJava => Placement::KafkaJava.partition(key, count),
            PlacementName::Librdkafka => Placement::Librdkafka.partition(key, count),
        })
    }
}

impl RouteKeys {
    pub fn run(self) -> Result<()> {
        let grown = self.grow_to.unwrap_or(self.partitions);
        if grown < self.partitions {
            return Err(
                "partitions can only be added, so --grow-to cannot be below --partitions".into()
            );
        }
        let mut input = BufReader::new(stdin());
        let mut output = BufWriter::new(stdout().lock());
        let mut line = Vec::new();
        let mut keys_read = 0;
        let mut keys_moved = 0;
        while input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
            keys_read += 1;
            let key = key_in(if keys_read == 1 { without_byte_order_mark(&line)? } else { &line })?;
            let not_text = || format!("line {keys_read} is not UTF-8");
            let before = self.placement.partition(key, self.partitions).ok_or_else(not_text)?;
            let after = self.placement.partition(key, grown).ok_or_else(not_text)?;
            if before == after {
                writeln!(output, "{before}")?;
            } else {
                writeln!(output, "{before} -> {after}")?;
                keys_moved += 1;
            }
            // Someone who types a key expects its answer before typing the next.
            if input.buffer().is_empty() {
                output.flush()?;
            }
            line.clear();
        }
        output.flush()?;
        if self.grow_to.is_some() {
            tell(format_args!("{keys_moved} of {keys_read} keys move"));
        }
        Ok(())
    }
}

fn without_byte_order_mark(first_line: &[u8]) -> Result<&[u8]> {
    if UTF16_BYTE_ORDER_MARKS.iter().any(|mark| first_line.starts_with(mark)) {
        return Err("the input is in UTF-16; give it in UTF-8".into());
    }
    Ok(first_line.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(first_line))
}

fn key_in(line: &[u8]) -> Result<&[u8]> {
    let key = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
    if key.len() > MAX_KEY_BYTES {
        return Err(format!("a key is longer than {MAX_KEY_BYTES} bytes").into());
    }
    if key.contains(&b'\r') {
        return Err("a key has a carriage return in it; end lines with LF or CRLF".into());
    }
    Ok(key)
}
