//! An order service: billing, a ledger for each customer, a poison order, a shutdown and a restart.
//!
//! `cargo run --all-features --example service`

use std::collections::BTreeSet;
use std::error::Error;
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use hearthbus::{
    Delivery, Fault, HandlerOptions, HandlerResult, Message, Namespace, Operation, Result,
    RetryPolicy, SubscriptionOptions, TopicOptions,
};

const BILLING: &str = "orders/Subscriptions/billing";
const LEDGER: &str = "orders/Subscriptions/ledger";
const LOCK: Duration = Duration::from_secs(1);
const CUSTOMERS: u32 = 3;

/// Billing this order takes twice as long as a lock lasts.
const SLOW_ORDER: u32 = 3;
/// Billing this order fails twice.
const FLAKY_ORDER: u32 = 5;
/// The first release of the service cannot bill this order.
const POISON_ORDER: u32 = 7;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let directory = tempfile::tempdir()?;
    let mut service = Service { billed: Mutex::default(), can_bill_all: false };

    let shop = open(directory.path())?;
    // One reply is lost, so that order is sent twice. The topic drops the copy.
    shop.inject(Fault::lose_reply().during(Operation::Send).times(1))?;
    place_orders(&shop, 0..12).await?;
    service.run_until_idle(&shop).await?;
    let billing = shop.metrics(BILLING)?;
    assert_eq!(shop.metrics("orders")?.duplicates_dropped(), 1);
    assert_eq!((billing.completed(), billing.abandoned(), billing.locks_lost()), (11, 2, 0));
    assert_eq!(billing.counts().dead_letter(), 1);
    println!("billed 11 orders; one is a dead letter");

    // More orders arrive while the service is down, and a mended release takes over.
    place_orders(&shop, 12..18).await?;
    shop.close()?;
    service.can_bill_all = true;
    let shop = open(directory.path())?;
    let resubmitted = shop.resubmit_dead_letters(BILLING, 100).await?;
    println!("restarted, and resubmitted {resubmitted} dead letter");
    service.run_until_idle(&shop).await?;

    assert!(service.billed.into_inner()?.into_iter().eq(0..18));
    let ledger = shop.inspect(LEDGER)?;
    let first_customer = ledger.sessions()[0].state().ok_or("the ledger is empty")?;
    assert_eq!(first_customer, " 0 3 6 9 12 15");
    println!("billed all 18 orders, and each customer's ledger is in order");
    Ok(shop.close()?)
}

fn open(directory: &Path) -> Result<Namespace> {
    let shop = Namespace::builder("shop").directory(directory).build()?;
    let topic = TopicOptions::new().partitioned().duplicate_detection(Duration::from_secs(600));
    shop.create_topic_if_missing("orders", topic)?;
    let subscription = SubscriptionOptions::new().lock_duration(LOCK);
    shop.create_subscription_if_missing("orders", "billing", subscription.clone())?;
    shop.create_subscription_if_missing("orders", "ledger", subscription.requires_session())?;
    Ok(shop)
}

/// An order's body is its number, and its session is its customer.
async fn place_orders(shop: &Namespace, numbers: Range<u32>) -> Result<()> {
    let policy = RetryPolicy::new().back_off(Duration::from_millis(10), Duration::from_secs(1));
    let sender = shop.create_sender("orders")?.with_retry(policy)?;
    for number in numbers {
        let order = Message::new(number.to_string())
            .with_message_id(format!("order-{number}"))
            .with_session_id(format!("customer-{}", number % CUSTOMERS));
        sender.send_message(order).await?;
    }
    Ok(())
}

struct Service {
    billed: Mutex<BTreeSet<u32>>,
    can_bill_all: bool,
}

impl Service {
    /// A real service would run until a signal such as Ctrl-C.
    async fn run_until_idle(&self, shop: &Namespace) -> Result<()> {
        let idle = |path| shop.wait_until(path, |metrics| metrics.counts().active() == 0);
        let options = HandlerOptions::new()
            .max_concurrency(4)
            .back_off(Duration::from_millis(100), Duration::from_secs(10))
            .on_error(|error, _order| println!("will try again: {error}"));
        let bill = |order| self.bill(order, shop);
        let billing =
            shop.create_receiver(BILLING)?.process_messages(options.clone(), idle(BILLING), bill);
        let ledger =
            shop.sessions(LEDGER)?.process_sessions(options, idle(LEDGER), enter_in_ledger);
        tokio::try_join!(billing, ledger)?;
        Ok(())
    }

    async fn bill(&self, order: Delivery, shop: &Namespace) -> HandlerResult {
        let number: u32 = str::from_utf8(order.body())?.parse()?;
        match number {
            SLOW_ORDER => shop.clock().sleep(2 * LOCK).await,
            FLAKY_ORDER if order.delivery_count() <= 2 => return Err("the bank is busy".into()),
            POISON_ORDER if !self.can_bill_all => {
                return Ok(order.dead_letter("UnknownCurrency").await?);
            }
            _ => {}
        }
        self.billed.lock().expect("no handler panics").insert(number);
        Ok(())
    }
}

/// A customer's ledger is the state of that customer's session: the numbers of the orders so far.
async fn enter_in_ledger(order: Delivery) -> HandlerResult {
    let session = order.session().ok_or("an order has a customer")?;
    let ledger = session.session_state().await?.unwrap_or_default();
    let entry = [&b" "[..], order.body()].concat();
    // An order can be delivered again, and is then the ledger's last.
    if !ledger.ends_with(&entry) {
        session.set_session_state([&ledger[..], &entry].concat()).await?;
    }
    Ok(())
}
