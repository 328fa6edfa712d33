//! A Kafka client's request for many partitions, while the drive is stalled.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;

use super::drive::SimulatedDrive;
use crate::{Endpoint, EndpointOptions, HubOptions};

const PARTITIONS: u32 = 50;

fn blob(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// A batch of one record, with the value `v`.
fn batch() -> Vec<u8> {
    let record = [14, 0, 0, 0, 1, 2, b'v', 0];
    let summed = [&[0; 22][..], &[0xFF; 14], &[0, 0, 0, 1], &record].concat();
    let body = [&[0, 0, 0, 0, 2][..], &crc32c::crc32c(&summed).to_be_bytes(), &summed].concat();
    [&[0; 8], &blob(&body)[..]].concat()
}

/// Version 3 of Produce, with a batch for each partition of "h".
fn produce_request() -> Vec<u8> {
    let header = [0, 0, 0, 3, 0, 0, 0, 9, 0, 0];
    let acks_from_leader = [0xFF, 0xFF, 0, 1, 0, 0, 0, 0];
    let topic = [0, 0, 0, 1, 0, 1, b'h'];
    let mut request = [&header[..], &acks_from_leader, &topic, &PARTITIONS.to_be_bytes()].concat();
    for partition in 0..PARTITIONS {
        request.extend(partition.to_be_bytes());
        request.extend(blob(&batch()));
    }
    blob(&request)
}

/// An endpoint that waited for the disk after each partition would hang here.
#[test]
fn a_produce_request_waits_for_the_disk_once() {
    let drive = SimulatedDrive::default();
    let shop = drive.open();
    shop.create_hub("h", HubOptions::new().partitions(PARTITIONS as usize)).unwrap();
    let hub = shop.0.find_hub("h").unwrap();
    let endpoint = Endpoint::kafka(&shop, EndpointOptions::new()).unwrap();
    let mut socket = TcpStream::connect(endpoint.address()).unwrap();
    drive.while_stalled(|| {
        socket.write_all(&produce_request()).unwrap();
        while hub.last_event(PARTITIONS as usize - 1).unwrap().is_none() {
            std::thread::yield_now();
        }
        socket.set_read_timeout(Some(std::time::Duration::from_millis(100))).unwrap();
        let silence = socket.read(&mut [0]).unwrap_err().kind();
        assert!(matches!(silence, ErrorKind::WouldBlock | ErrorKind::TimedOut));
    });
    socket.set_read_timeout(None).unwrap();
    socket.read_exact(&mut [0; 4]).unwrap();
}
