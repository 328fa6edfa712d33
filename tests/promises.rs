//! What the snapshots in `tests/api` cannot show. It must compile in every release, so only add to it.

use hearthbus::*;

/// A user's store has these methods and no others, so a new one must have a default.
struct Empty;

impl CheckpointStore for Empty {
    fn list_ownerships<'a>(&'a self, _: &'a CheckpointScope) -> Reply<'a, Vec<Ownership>> {
        Reply::new(async { Ok(Vec::new()) })
    }

    fn claim_ownership<'a>(
        &'a self,
        _: &'a CheckpointScope,
        claim: Ownership,
    ) -> Reply<'a, Option<Ownership>> {
        Reply::new(async { Ok(Some(claim)) })
    }

    fn list_checkpoints<'a>(&'a self, _: &'a CheckpointScope) -> Reply<'a, Vec<Checkpoint>> {
        Reply::new(async { Ok(Vec::new()) })
    }

    fn update_checkpoint<'a>(&'a self, _: &'a CheckpointScope, _: Checkpoint) -> Reply<'a, ()> {
        Reply::new(async { Ok(()) })
    }
}

#[test]
fn a_store_of_four_methods_serves_a_processor() {
    let site = Namespace::builder("site").clock(Clock::manual()).build().unwrap();
    site.create_hub("h", HubOptions::new().partitions(1)).unwrap();
    site.create_producer("h").unwrap().send_event(Message::new("a")).wait().unwrap();
    let options = ProcessorOptions::new().checkpoint_store(std::sync::Arc::new(Empty));
    let mut processor = site.create_processor("h", options).unwrap();
    assert_eq!(processor.try_receive_events(9).wait().unwrap().len(), 1);
}

fn any<T>() -> T {
    unreachable!()
}

fn is_send(_: impl Future + Send) {}

macro_rules! sendable {
    ($type:ty: $($call:ident($($argument:tt),+))+) => {
        $(is_send(<$type>::$call($({ let $argument = (); any() }),+));)+
    };
}

#[expect(dead_code, reason = "it only has to compile")]
fn every_async_call_is_send() {
    sendable!(Checkpointer:
        checkpoint(_, _)
    );
    sendable!(Client:
        create_processor(_, _, _)
        create_producer(_, _)
        create_receiver(_, _)
        create_receiver_with_mode(_, _, _)
        create_sender(_, _)
        partition_count(_, _)
        partition_properties(_, _, _)
        sessions(_, _)
        sessions_with_mode(_, _, _)
    );
    #[cfg(feature = "azure")]
    sendable!(Client:
        connect(_)
        connect_with_options(_, _)
    );
    sendable!(Namespace:
        wait_for_receivers(_, _, _)
    );
    sendable!(Processor:
        checkpoint(_, _)
        close(_)
        receive_events(_, _)
        receive_events_with_max_wait_time(_, _, _)
        try_receive_events(_, _)
    );
    sendable!(Producer:
        send_event(_, _)
    );
    sendable!(Reader:
        receive_event(_)
        receive_events(_, _)
        receive_events_with_max_wait_time(_, _, _)
        try_receive_event(_)
        try_receive_events(_, _)
    );
    sendable!(Receiver:
        abandon_message(_, _)
        complete_messages(_, _)
        dead_letter_message(_, _)
        defer_message(_, _)
        delete_messages(_, _, _)
        peek_message(_)
        peek_messages(_, _)
        peek_messages_from(_, _, _)
        purge_messages(_, _)
        receive_deferred_message(_, _)
        receive_deferred_messages(_, _)
        receive_message(_)
        receive_message_with_max_wait_time(_, _)
        receive_messages(_, _)
        receive_messages_with_max_wait_time(_, _, _)
        renew_message_lock(_, _)
        settle_message(_, _, _)
        try_receive_message(_)
        try_receive_messages(_, _)
    );
    sendable!(Sender:
        cancel_scheduled_message(_, _)
        schedule_message(_, _, _)
    );
    sendable!(SessionReceiver:
        clear_session_state(_)
        close(_)
        renew_session_lock(_)
        session_state(_)
    );
    sendable!(Sessions:
        accept_next_session(_)
        accept_next_session_with_max_wait_time(_, _)
        accept_session(_, _)
        list_sessions(_)
        list_sessions_updated_after(_, _)
        peek_messages_from(_, _, _)
        try_accept_next_session(_)
    );
    sendable!(Transaction:
        commit(_)
        complete_message(_, _, _)
        send_message(_, _, _)
        settle_message(_, _, _, _)
    );
    sendable!(kafka::Cluster:
        commit_offsets(_, _, _)
    );
    sendable!(kafka::Consumer:
        close(_)
        commit(_)
        commit_offsets(_, _)
        poll(_, _)
        poll_with_max_wait_time(_, _, _)
        try_poll(_, _)
    );
    sendable!(kafka::Producer:
        send(_, _, _)
    );
}
