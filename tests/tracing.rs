//! A program of its own, because `tracing` remembers for the whole process whether the first thread
//! to reach an event had a subscriber.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use hearthbus::{Message, Namespace, QueueOptions, Wait};

#[derive(Clone, Default)]
struct Lines(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Lines {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// The trace of sending a message twice. Its id is "a" and its body is "secret".
fn trace_of_a_duplicate() -> String {
    // No thread may reach an event while another is still installing its subscriber.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap();
    let shop = Namespace::builder("shop").build().unwrap();
    shop.create_queue("q", QueueOptions::new().duplicate_detection(Duration::from_secs(600)))
        .unwrap();
    let sender = shop.create_sender("q").unwrap();
    let lines = Lines::default();
    let writer = lines.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(tracing::Level::DEBUG)
        .with_writer(move || writer.clone());
    tracing::subscriber::with_default(subscriber.finish(), || {
        sender.send_messages(vec![Message::new("secret").with_message_id("a"); 2]).wait().unwrap();
    });
    String::from_utf8(lines.0.lock().unwrap().clone()).unwrap()
}

#[test]
fn decisions_are_traced_with_fields() {
    let text = trace_of_a_duplicate();
    assert!(text.contains(r#"decision=DroppedDuplicate entity="q" message_id="a""#), "{text}");
}

#[test]
fn bodies_are_never_traced() {
    let text = trace_of_a_duplicate();
    assert!(text.contains("DroppedDuplicate"), "nothing was traced: {text}");
    assert!(!text.contains("secret"), "{text}");
}
