//! A directory under real clocks, right and wrong.

use hearthbus::*;

use crate::support::*;

#[cfg(feature = "tokio")]
#[tokio::test(start_paused = true)]
async fn waiting_for_the_disk_takes_no_virtual_time() {
    let folder = tempfile::tempdir().unwrap();
    let clock = Clock::tokio().unwrap();
    let shop = Namespace::builder("shop").clock(clock.clone()).directory(folder.path());
    let shop = shop.build().unwrap();
    shop.create_queue("q", QueueOptions::new()).unwrap();
    let sender = shop.create_sender("q").unwrap();
    let start = clock.now();
    for _ in 0..50 {
        let send = sender.send_message(Message::new("a"));
        tokio::time::timeout(secs(3600), send).await.expect("time jumped").unwrap();
    }
    assert_eq!(clock.now(), start);
    tokio::time::sleep(secs(3600)).await;
    assert!(clock.now() >= start + secs(3600));
}
