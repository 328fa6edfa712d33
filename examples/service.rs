//! An order service: billing, a ledger for each customer, a poison order, a shutdown and a restart.
//!
//! `cargo run --all-features --example service`
//!
//! Its broker is embedded, with a directory. If `HEARTHBUS_CONNECTION_STRING` is set, the same code
//! uses that namespace, which must have the entities of `service.json`.

use std::collections::BTreeSet;
use std::error::Error;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use hearthbus::{
    Client, Delivery, HandlerOptions, HandlerResult, Message, Result, RetryPolicy, Topology,
};
use tokio::sync::watch;

const BILLING: &str = "orders/Subscriptions/billing";
const UNBILLED: &str = "orders/Subscriptions/billing/$DeadLetterQueue";
const LEDGER: &str = "orders/Subscriptions/ledger";
const CUSTOMERS: u32 = 3;

/// Billing this order takes longer than a lock lasts.
const SLOW_ORDER: u32 = 3;
/// Billing this order fails twice.
const FLAKY_ORDER: u32 = 5;
/// The first release of the service cannot bill this order.
const POISON_ORDER: u32 = 7;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let directory = tempfile::tempdir()?;
    let client = connect(directory.path()).await?;
    // Each run has orders and customers of its own, since a namespace on Azure remembers the last.
    let run = client.clock().now().duration_since(UNIX_EPOCH)?.as_millis();
    let mut service = Service::default();

    place_orders(&client, run, 0..12).await?;
    // These two are sent again, as after a lost reply. The topic drops the copies.
    place_orders(&client, run, 10..12).await?;
    service.run_until(&client, |work| work.billed.len() == 11 && work.entered.len() == 12).await?;
    println!("billed 11 orders; one is a dead letter");

    // More orders arrive while the service is down, and a mended release takes over.
    place_orders(&client, run, 12..18).await?;
    drop(client);
    service.can_bill_all = true;
    let client = connect(directory.path()).await?;
    service.run_until(&client, |work| work.billed.len() == 18 && work.entered.len() == 18).await?;

    let first_customer = client.sessions(LEDGER).await?.accept_session(&customer(run, 0)).await?;
    let ledger = first_customer.session_state().await?.ok_or("the ledger is empty")?;
    assert_eq!(ledger, " 0 3 6 9 12 15");
    println!("restarted, and billed all 18 orders; each customer's ledger is in order");
    Ok(first_customer.close().await?)
}

/// Nothing else in this file knows where the broker is.
async fn connect(directory: &Path) -> Result<Client> {
    if let Ok(connection_string) = std::env::var("HEARTHBUS_CONNECTION_STRING") {
        return Client::connect(&connection_string).await;
    }
    let topology = Topology::parse(include_str!("service.json"))?;
    let shop = topology.namespace_builder().directory(directory).build()?;
    shop.apply(&topology)?;
    Ok(Client::embedded(&shop))
}

/// An order's body is its number, and its session is its customer.
async fn place_orders(client: &Client, run: u128, numbers: Range<u32>) -> Result<()> {
    let sender = client.create_sender("orders").await?.with_retry(RetryPolicy::new())?;
    for number in numbers {
        let order = Message::new(number.to_string())
            .with_message_id(format!("order-{run}-{number}"))
            .with_session_id(customer(run, number));
        sender.send_message(order).await?;
    }
    Ok(())
}

fn customer(run: u128, order: u32) -> String {
    format!("customer-{run}-{}", order % CUSTOMERS)
}

#[derive(Default)]
struct Service {
    work: watch::Sender<Work>,
    can_bill_all: bool,
}

/// The numbers of the orders that have been dealt with.
#[derive(Default)]
struct Work {
    billed: BTreeSet<u32>,
    entered: BTreeSet<u32>,
}

impl Service {
    /// A real service would run until a signal such as Ctrl-C.
    async fn run_until(&self, client: &Client, is_done: fn(&Work) -> bool) -> Result<()> {
        let done = || async { self.work.subscribe().wait_for(is_done).await.map(drop) };
        let options = HandlerOptions::new()
            .max_concurrency(4)
            .back_off(Duration::from_millis(100), Duration::from_secs(10))
            .on_error(|error, _order| println!("will try again: {error}"));
        let bill = |order| self.bill(order, client);
        let enter = |order| self.enter_in_ledger(order);
        let billing =
            client.create_receiver(BILLING).await?.process_messages(options.clone(), done(), bill);
        let ledger =
            client.sessions(LEDGER).await?.process_sessions(options.clone(), done(), enter);
        let mending = async {
            if !self.can_bill_all {
                return Ok(());
            }
            client.create_receiver(UNBILLED).await?.process_messages(options, done(), bill).await
        };
        tokio::try_join!(billing, ledger, mending)?;
        Ok(())
    }

    async fn bill(&self, order: Delivery, client: &Client) -> HandlerResult {
        let number: u32 = str::from_utf8(order.body())?.parse()?;
        match number {
            SLOW_ORDER => client.clock().sleep(Duration::from_secs(6)).await,
            FLAKY_ORDER if order.delivery_count() <= 2 => return Err("the bank is busy".into()),
            POISON_ORDER if !self.can_bill_all => {
                return Ok(order.dead_letter("UnknownCurrency").await?);
            }
            _ => {}
        }
        self.work.send_if_modified(|work| work.billed.insert(number));
        Ok(())
    }

    /// A customer's ledger is the state of that customer's session: the numbers of the orders so far.
    async fn enter_in_ledger(&self, order: Delivery) -> HandlerResult {
        let number: u32 = str::from_utf8(order.body())?.parse()?;
        let session = order.session().ok_or("an order has a customer")?;
        let ledger = session.session_state().await?.unwrap_or_default();
        let entry = format!(" {number}");
        // An order can be delivered again, and is then the ledger's last.
        if !ledger.ends_with(entry.as_bytes()) {
            session.set_session_state([&ledger[..], entry.as_bytes()].concat()).await?;
        }
        self.work.send_if_modified(|work| work.entered.insert(number));
        Ok(())
    }
}
