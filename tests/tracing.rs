//! A program of its own, because `tracing` remembers for the whole process whether the first thread
//! to reach an event had a subscriber.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use hearthbus::{Message, Namespace, QueueOptions, Wait};

#[test]
fn decisions_are_traced_with_fields_and_without_bodies() {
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
    let shop = Namespace::builder("shop").build().unwrap();
    shop.create_queue("q", QueueOptions::new().duplicate_detection(Duration::from_secs(600)))
        .unwrap();
    let (lines, sender) = (Lines::default(), shop.create_sender("q").unwrap());
    let writer = lines.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(tracing::Level::DEBUG)
        .with_writer(move || writer.clone());
    tracing::subscriber::with_default(subscriber.finish(), || {
        sender.send_messages(vec![Message::new("secret").with_message_id("a"); 2]).wait().unwrap();
    });
    let text = String::from_utf8(lines.0.lock().unwrap().clone()).unwrap();
    assert!(
        text.contains(r#"decision=DroppedDuplicate entity="q" message_id="a""#)
            && !text.contains("secret"),
        "{text}"
    );
}
