//! Each account's postings in order, with its balance kept as session state between visits.

use std::error::Error;

use hearthbus::{Message, Namespace, QueueOptions, Sessions, Wait};

fn post_all(sessions: &Sessions) -> Result<(), Box<dyn Error>> {
    while let Some(account) = sessions.try_accept_next_session().wait()? {
        let state = account.session_state().wait()?.unwrap_or("0".into());
        let mut balance: i64 = str::from_utf8(&state)?.parse()?;
        while let Some(posting) = account.try_receive_message().wait()? {
            balance += str::from_utf8(posting.body())?.parse::<i64>()?;
            account.set_session_state(balance.to_string()).wait()?;
            account.complete_message(&posting).wait()?;
        }
        println!("{:<8} {balance:>4}", account.session_id());
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let bank = Namespace::builder("bank").build()?;
    bank.create_queue("postings", QueueOptions::new().partitioned().requires_session())?;
    let (sender, sessions) = (bank.create_sender("postings")?, bank.sessions("postings")?);
    for day in [[("cash", "100"), ("savings", "500"), ("cash", "-30")], [("cash", "-50"); 3]] {
        for (account, amount) in day {
            sender.send_message(Message::new(amount).with_session_id(account)).wait()?;
        }
        post_all(&sessions)?;
    }
    Ok(())
}
