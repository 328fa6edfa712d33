//! A program of its own, because `tracing` remembers for the whole process whether the first thread
//! to reach an event had a subscriber.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use hearthbus::{
    HandlerOptions, HandlerResult, HubOptions, Message, Namespace, ProcessorOptions, QueueOptions,
    Wait,
};
use tokio::sync::Notify;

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

fn trace_of(work: impl FnOnce(&Namespace)) -> String {
    // No thread may reach an event while another is still installing its subscriber.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap();
    let shop = Namespace::builder("shop").build().unwrap();
    shop.create_queue("q", QueueOptions::new().duplicate_detection(Duration::from_secs(600)))
        .unwrap();
    let lines = Lines::default();
    let writer = lines.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(tracing::Level::DEBUG)
        .with_writer(move || writer.clone());
    tracing::subscriber::with_default(subscriber.finish(), || work(&shop));
    String::from_utf8(lines.0.lock().unwrap().clone()).unwrap()
}

/// The trace of sending a message twice. Its id is "a" and its body is "secret".
fn trace_of_a_duplicate() -> String {
    trace_of(|shop| {
        let twice = vec![Message::new("secret").with_message_id("a"); 2];
        shop.create_sender("q").unwrap().send_messages(twice).wait().unwrap();
    })
}

/// Writes one line after a wait, and then gives the shutdown signal.
async fn traced_handler(shop: &Namespace, done: &Notify) -> HandlerResult {
    shop.clock().sleep(Duration::from_millis(1)).await;
    tracing::info!("in the handler");
    done.notify_one();
    Ok(())
}

#[track_caller]
fn assert_handlers_line_has(text: &str, span: &str) {
    let line = text.lines().find(|line| line.contains("in the handler")).unwrap();
    assert!(line.contains(span), "{line}");
}

#[test]
fn a_messages_handler_runs_in_a_span_with_its_traceparent() {
    let text = trace_of(|shop| {
        let message = Message::new("").with_message_id("a").with_property("traceparent", "00-1f");
        shop.create_sender("q").unwrap().send_message(message).wait().unwrap();
        let done = Notify::new();
        let receiver = shop.create_receiver("q").unwrap();
        let handler = |_| traced_handler(shop, &done);
        receiver.process_messages(HandlerOptions::new(), done.notified(), handler).wait().unwrap();
    });
    let span = r#"handle_message{entity="q" message_id="a" delivery_count=1 traceparent="00-1f"}"#;
    assert_handlers_line_has(&text, span);
}

#[test]
fn an_events_handler_runs_in_a_span_with_the_context_that_an_sdk_wrote() {
    let text = trace_of(|shop| {
        shop.create_hub("h", HubOptions::new().partitions(1)).unwrap();
        let event = Message::new("").with_property("Diagnostic-Id", "00-1f");
        shop.create_producer("h").unwrap().send_event(event).wait().unwrap();
        let done = Notify::new();
        let processor = shop.create_processor("h", ProcessorOptions::new()).unwrap();
        let handler = |_| traced_handler(shop, &done);
        processor.process_events(HandlerOptions::new(), done.notified(), handler).wait().unwrap();
    });
    let span = r#"handle_event{entity="h" partition=0 sequence_number=0 traceparent="00-1f"}"#;
    assert_handlers_line_has(&text, span);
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
