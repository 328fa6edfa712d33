//! Each account's postings in order, with its balance kept as session state between visits.

use std::error::Error;

use hearthbus::{Message, Namespace, QueueOptions, Sessions, Wait};

fn main() -> Result<(), Box<dyn Error>> {
    let bank = Namespace::builder("bank").build()?;
    bank.create_queue("postings", QueueOptions::new().partitioned().requires_session())?;
    let sender = bank.create_sender("postings")?;
    let sessions = bank.sessions("postings")?;

    sender.send_message(posting("cash", 100)).wait()?;
    sender.send_message(posting("savings", 500)).wait()?;
    sender.send_message(posting("cash", -30)).wait()?;
    update_balances(&sessions)?;

    // The next visit to "cash" starts from the balance that the last one left.
    for _ in 0..3 {
        sender.send_message(posting("cash", -50)).wait()?;
    }
    update_balances(&sessions)
}

/// Each account is a session.
fn posting(account: &str, amount: i64) -> Message {
    Message::new(amount.to_string()).with_session_id(account)
}

/// Visits every account that has postings, and prints its new balance.
fn update_balances(sessions: &Sessions) -> Result<(), Box<dyn Error>> {
    // An accepted session is locked until it is dropped, so nobody else works on the account.
    while let Some(account) = sessions.try_accept_next_session().wait()? {
        let mut balance = match account.session_state().wait()? {
            Some(state) => parse_amount(&state)?,
            None => 0,
        };
        while let Some(posting) = account.try_receive_message().wait()? {
            balance += parse_amount(posting.body())?;
            account.set_session_state(balance.to_string()).wait()?;
            account.complete_message(&posting).wait()?;
        }
        println!("{:<8} {balance:>4}", account.session_id());
    }
    Ok(())
}

fn parse_amount(bytes: &[u8]) -> Result<i64, Box<dyn Error>> {
    Ok(str::from_utf8(bytes)?.parse()?)
}
